/* A run profile: how to search, as flags, a YAML file or a script's `config:` give it. */
#pragma once

#include "engine/protocol/channel.h"
#include "formats/settings/ignore.h"
#include "formats/yaml/tree.h"

/* The profile that is read from the current folder, unless another is named. */
#define PROFILE_STANDARD_FILE "backtick.yaml"

enum {
    PROFILE_JOBS_MAX = 1024
};

/* Owns nothing. A setting that has no `has_` flag is 0 when it was not given. */
struct profile {
    bool has_mode, has_tactic, has_seed, has_keep_going;
    enum mode mode;
    enum tactic tactic;
    uint64_t seed;
    bool seed_is_random, keeps_going;
    bool tries_every_order; /* only a flag sets it */
    uint64_t runs;          /* for each leaf */
    double seconds;         /* for everything */
    uint64_t jobs;          /* workers at once; no result depends on it */
    struct limits limits;
    struct rates rates;
    struct ignore_list ignored;
};

/* Sets `mode`, `tactic`, `seed`, `runs`, `time` or `jobs` from its text. */
bool profile_set(struct profile *profile, const char *key, const char *value, struct error *error);
bool profile_set_limit(struct profile *profile, const char *name, const char *value,
                       struct error *error);
bool profile_set_rate(struct profile *profile, const char *name, const char *value,
                      struct error *error);

/* Each adds to `profile`. `name` is that of a shipped profile, or else a path, which is relative to
 * the file `beside` unless that is NULL. */
bool profile_load(struct profile *profile, const char *name, const char *beside,
                  struct error *error);
bool profile_read(struct profile *profile, const struct yaml_tree *tree,
                  const struct yaml_node *mapping, struct error *error);

/* Takes from `weaker` what `profile` does not give. Runs and time count as one setting. The rules
 * to ignore add up, as far as they fit. */
void profile_fill(struct profile *profile, const struct profile *weaker);
/* `limits`, except where the profile gives others. */
struct limits profile_limits(const struct profile *profile, struct limits limits);

/* Appends the flags, each after a space, that a fuzz run depends on besides its seed. */
void profile_describe_flags(const struct profile *profile, struct text *out);
/* Appends all but the seed and the jobs, as a YAML mapping on one line. */
void profile_write(const struct profile *profile, struct text *out);
