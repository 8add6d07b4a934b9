/* What `backtick lint` looks for. */
#pragma once

#include "engine/base/map.h"
#include "formats/yaml/tree.h"

enum rule_kind {
    RULE_CALL,
    RULE_INSTRUCTION, /* a word in an asm statement */
    RULE_STRING,      /* a whole string literal */
    RULE_KIND_COUNT
};

struct rule {
    const char *name, *advice;
    bool is_rerouted;
    size_t index; /* below the count of rules */
};

struct rules {
    struct yaml_tree tree; /* owns the rules and their texts */
    struct map by_name;
    size_t count;
};

/* A NULL path gives the built-in rules. Call rules_free whatever the result. */
bool rules_load(struct rules *rules, const char *path, struct error *error);
/* NULL if there is none. */
const struct rule *rules_find(const struct rules *rules, enum rule_kind kind, const char *name,
                              size_t size);
void rules_free(struct rules *rules);
