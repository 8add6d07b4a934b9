#include "engine/models/faults/injected_faults.h"

#include "engine/base/array.h"
#include "engine/base/duration.h"
#include "engine/core/injection.h"
#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/step.h"
#include "engine/core/watch.h"
#include "engine/models/faults/harm.h"
#include "engine/models/network/host.h"
#include "engine/models/network/link.h"
#include "engine/protocol/option.h"
#include "engine/protocol/words.h"

#include <string.h>

#define FAULT_FORMS                                                                                \
    "crash NODE, kill NODE, restart NODE, isolate|mute|deafen NODE[, NODE], slow NODE by TIME, "   \
    "heal, pause NODE for TIME, stall NODE|TASK for TIME, skew forward|back NODE by TIME and "     \
    "fail disk NODE"

static _Noreturn void refuse(const char *fault, const char *reason)
{
    run_error_at(SITE_NONE, INJECTION_REFUSAL "'%s': %s", fault, reason);
}

static bool is_named(const char *name, const char *text, size_t size)
{
    return strncmp(name, text, size) == 0 && name[size] == '\0';
}

/* NULL if there is none. */
static struct host *find_host(const char *text, size_t size)
{
    ARRAY_EACH (host, &hosts) {
        if (is_named((*host)->node->name, text, size)) {
            return *host;
        }
    }
    return is_named(node_of_test->name, text, size) ? host_of(node_of_test) : NULL;
}

static struct host *need_host(const char *fault, const char *text, size_t size)
{
    struct host *host = find_host(text, size);
    if (host == NULL) {
        refuse(fault, scratch_format("no node '%.*s' has been started", (int)size, text));
    }
    return host;
}

/* What follows `words`, or NULL if the text does not begin with them. */
static const char *after_words(const char *text, const char *words)
{
    return strncmp(text, words, strlen(words)) == 0 ? text + strlen(words) : NULL;
}

/* As after the search's own crashes, an offer may bring the node back. */
static void end_or_restart(const char *fault, struct decision_option option)
{
    struct host *host = need_host(fault, option.operand, strlen(option.operand));
    if (host->node == node_of_test) {
        refuse(fault, "the node 'test' runs the body");
    }
    if (option.verb == OPTION_RESTART) {
        host_restart(host);
    } else {
        (option.verb == OPTION_KILL ? host_kill : host_crash)(host, HOST_CRASHED);
    }
}

static void isolate(const char *fault, const char *names, enum isolation isolation)
{
    link_end_partition();
    do {
        const size_t size = strcspn(names, ",");
        struct host *host = need_host(fault, names, size);
        if (host->isolation == ISOLATION_NONE) {
            link_isolate(host, isolation);
        }
        names += size + strspn(names + size, ", ");
    } while (*names != '\0');
    link_show_partition();
}

/* Reads "NAME for TIME", or with another `joint`. Gives the size of the name too. */
static bt_time need_time(const char *fault, const char *text, const char *joint, size_t *size)
{
    const char *end = strstr(text, joint);
    bt_time time = 0;
    if (end == NULL || !duration_parse(after_words(end, joint), &time) || time == 0) {
        refuse(fault, scratch_format("it needs a time, as in '%.*sn1%s5 ms'", (int)(text - fault),
                                     fault, joint));
    }
    *size = (size_t)(end - text);
    return time;
}

/* A pause, a skew or a slowness. */
static void afflict(const char *fault, const char *text, const char *joint,
                    void (*apply)(struct host *, bt_time), int sign)
{
    size_t size = 0;
    const bt_time time = need_time(fault, text, joint, &size);
    if (time > FAULT_SIZE_MAX) {
        refuse(fault, "its time can be a year at most");
    }
    struct host *host = need_host(fault, text, size);
    if (host->node == node_of_test) {
        refuse(fault, "the node 'test' runs the body");
    }
    apply(host, sign * time);
}

static void stall(const char *fault, const char *operand)
{
    const char *node = after_words(operand, OPTION_NODE_PREFIX);
    const char *name = node != NULL ? node : operand;
    size_t size = 0;
    const bt_time duration = need_time(fault, name, " for ", &size);
    for (size_t at = 0; node == NULL && at < scheduler_ready_count(); at++) {
        if (is_named(scheduler_ready_at(at)->name->text, name, size)) {
            harm_stall_actor(scheduler_ready_at(at), duration);
            return;
        }
    }
    struct host *host = find_host(name, size);
    if (host == NULL) {
        refuse(fault, scratch_format("'%.*s' is neither a node nor ready to run", (int)size, name));
    }
    host_stall(host, duration);
}

static void inject(const char *fault)
{
    const struct decision_option option = option_parse(fault);
    const char *disk = after_words(fault, "fail disk ");
    run.site = SITE_NONE;
    if (option.verb == OPTION_CRASH || option.verb == OPTION_KILL ||
        option.verb == OPTION_RESTART) {
        end_or_restart(fault, option);
    } else if (option.verb == OPTION_ISOLATE) {
        isolate(fault, option.operand, ISOLATION_BOTH_WAYS);
    } else if (option.verb == OPTION_MUTE || option.verb == OPTION_DEAFEN) {
        isolate(fault, option.operand,
                option.verb == OPTION_MUTE ? ISOLATION_MUTE : ISOLATION_DEAF);
    } else if (option.verb == OPTION_PAUSE && *option.operand != '\0') {
        afflict(fault, option.operand, " for ", host_pause, 1);
    } else if (option.verb == OPTION_SLOW && *option.operand != '\0') {
        afflict(fault, option.operand, " by ", link_slow, 1);
    } else if (option.verb == OPTION_SKEW && option_node(option) != NULL) {
        afflict(fault, option_node(option), " by ", harm_skew,
                after_words(option.operand, OPTION_BACK_PREFIX) != NULL ? -1 : 1);
    } else if (option.verb == OPTION_HEAL && !option_has_operand(option)) {
        link_heal();
    } else if (option.verb == OPTION_STALL && *option.operand != '\0') {
        stall(fault, option.operand);
    } else if (disk != NULL) {
        need_host(fault, disk, strlen(disk))->owes_disk_error = true;
    } else {
        refuse(fault, "the faults are " FAULT_FORMS);
    }
    watch_catch_up();
}

static void after_tick(void)
{
    struct name *name = name_around("after ", run.actor, "");
    size_t position = 0;
    for (const char *fault; (fault = injection_next(name, run.occurrence, &position)) != NULL;) {
        inject(fault);
    }
}

void injected_faults_begin_run(void)
{
    if (injections_exist) {
        scheduler_call_after_ticks(after_tick);
        step_note_observer();
    }
}
