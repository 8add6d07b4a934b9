#include "recorder/worker/launch.h"

#include "engine/protocol/channel.h"
#include "recorder/program/installation.h"

#include <unistd.h>

static void end_words(word_array *words)
{
    array_push(words, NULL);
    words->count--;
}

static void add_environment(word_array *environment, const struct invocation *invocation)
{
    if (!invocation->is_exec) {
        for (char **variable = environ; *variable != NULL; variable++) {
            array_push(environment, *variable);
        }
        environment_set(environment, "TZ=UTC0");
        environment_set(environment, "LC_ALL=C");
    }
    ARRAY_EACH (variable, &invocation->environment) {
        environment_set(environment, *variable);
    }
    end_words(environment);
}

bool launch_prepare(struct launch *launch, const struct program *program, struct error *error)
{
    const struct invocation *invocation = &program->invocation;
    *launch = (struct launch){.folder = invocation->folder};
    struct text input = {0};
    invocation_locate_input(invocation, &input);
    launch->input = pool_take(&launch->pool, &input);
    struct installation installation;
    if (!installation_find(&installation, CHANNEL_WORKER, error)) {
        return false;
    }
    array_push(&launch->words,
               pool_format(&launch->pool, "%s/" CHANNEL_WORKER, installation.prefix));
    array_push(&launch->words, program->path);
    /* A build's name must not change its runs. */
    array_push(&launch->words, invocation->name == NULL ? "program" : invocation->name);
    array_append(&launch->words, &invocation->arguments);
    end_words(&launch->words);
    add_environment(&launch->environment, invocation);
    return true;
}

void launch_set_variable(struct launch *launch, const char *variable)
{
    environment_set(&launch->environment, variable);
    end_words(&launch->environment);
}

void launch_free(struct launch *launch)
{
    array_free(&launch->words);
    array_free(&launch->environment);
    pool_free(&launch->pool);
}
