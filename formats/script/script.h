/* A script: a schedule in YAML that a person can read and keep. */
#pragma once

#include "engine/protocol/words.h"
#include "formats/settings/profile.h"
#include "formats/settings/scenario.h"
#include "formats/support/error.h"
#include "formats/support/pool.h"
#include "formats/yaml/tree.h"

enum {
    SCRIPT_VERSION = 2
};

/* With a number after it, how the comment of an exported pin begins. */
#define SCRIPT_PIN_COMMENT "# tick "

/* A pin whose text starts so is an ordering. No option's verb does. Returns the size of the words,
 * or 0. */
static inline size_t script_ordering_size(const char *text)
{
    return strncmp(text, PIN_BEFORE, strlen(PIN_BEFORE)) == 0 ? strlen(PIN_BEFORE)
           : strncmp(text, PIN_BEGINS_BEFORE, strlen(PIN_BEGINS_BEFORE)) == 0
               ? strlen(PIN_BEGINS_BEFORE)
               : 0;
}

/* The failure that a script was made for. */
struct script_failure {
    enum failure_kind kind;   /* FAILURE_NONE if the script does not say */
    const char *at, *message; /* "counter.c:31"; either may be NULL */
};

struct script {
    struct pool pool;    /* holds every string */
    const char *path;    /* NULL unless it was read from a file */
    const char *program; /* a base name, or NULL for any program */
    const char *command; /* as invocation_describe spells it, or NULL for any */
    uint64_t format;     /* 1 if its pins count every access of a thread as a tick */
    struct scenario scenario;
    uint32_t test_line, choose_line; /* for messages */
    bool has_mode;
    enum mode mode; /* for whatever the script leaves open */
    uint64_t runs;  /* 0 when not given */
    bool has_config, has_races;
    struct profile config; /* weaker than the keys above */
    bool strict;           /* a prevented pin is an error */
    const char *comment;   /* written at the top; may be NULL */
    struct script_failure made_for;
    pin_array pins;
};

/* `command` is NULL for a bare one. */
static inline bool script_is_for_command(const struct script *script, const char *command)
{
    return script->command == NULL || (command != NULL && strcmp(script->command, command) == 0);
}

/* Errors give path:line:column. Call script_free whatever the result. */
bool script_read(struct script *script, const char *path, struct error *error);
bool script_from_tree(struct script *script, const struct yaml_tree *tree, struct error *error);
/* Sets which accesses are points in the script's scenario. Call it again when the pins change. */
void script_choose_points(struct script *script);

bool script_write(const struct script *script, struct text *out, struct error *error);
void script_free(struct script *script);
