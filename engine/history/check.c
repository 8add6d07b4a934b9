#include "engine/history/check.h"

#include "engine/history/cut.h"
#include "engine/history/search.h"

#include <sys/param.h>

enum {
    /* Keys take turns, with more steps each round, so that a hard one hides no failure. */
    FIRST_STEPS_PER_OP = 256,
    ROUND_GROWTH = 8,
};

struct key {
    history_op_array ops;
    bool is_settled, is_too_large;
};

typedef ARRAY(struct key) key_array;

static key_array split_by_key(const struct history *history)
{
    key_array keys = {0};
    SCOPED(map_free) struct map numbers = {0};
    ARRAY_EACH (op, &history->ops) {
        if (map_get(&numbers, op->key).number == 0) {
            array_push(&keys, (struct key){0});
            map_put(&numbers, op->key, MAP_NUMBER(keys.count));
        }
        history_op_array *ops = &keys.items[map_get(&numbers, op->key).number - 1].ops;
        array_push(ops, op);
    }
    return keys;
}

static enum verdict check_key(struct puzzle *puzzle, const struct key *key)
{
    puzzle->entries.count = 0;
    ARRAY_EACH (op, &key->ops) {
        const bool is_ok = (*op)->outcome == HISTORY_OK;
        if ((*op)->outcome != HISTORY_FAIL) {
            array_push(&puzzle->entries,
                       (struct entry){*op, (*op)->began, is_ok ? (*op)->ended : TIME_NEVER,
                                      .is_optional = !is_ok});
        }
    }
    return search_order(puzzle);
}

/* Returns the key that failed, or else one that was too hard, or else NULL. */
static const struct key *check_keys(struct puzzle *puzzle, const key_array *keys,
                                    uint64_t steps_max, enum verdict *verdict)
{
    size_t left = keys->count;
    for (uint64_t steps_per_op = FIRST_STEPS_PER_OP; left > 0 && puzzle->steps <= steps_max;
         steps_per_op = MIN(steps_per_op * ROUND_GROWTH, UINT64_MAX / 4 / HISTORY_OPS_MAX)) {
        ARRAY_EACH (key, keys) {
            if (key->is_settled || key->is_too_large) {
                continue;
            }
            puzzle->steps_max = left == 1
                                    ? steps_max
                                    : MIN(steps_max, puzzle->steps + steps_per_op * key->ops.count);
            *verdict = check_key(puzzle, key);
            if (*verdict == VERDICT_FAIL) {
                return key;
            }
            key->is_settled = *verdict == VERDICT_PASS;
            key->is_too_large = !key->is_settled && puzzle->bytes > puzzle->bytes_max;
            left -= key->is_settled || key->is_too_large;
        }
    }
    ARRAY_EACH (key, keys) {
        if (!key->is_settled) {
            *verdict = VERDICT_INCONCLUSIVE;
            return key;
        }
    }
    *verdict = VERDICT_PASS;
    return NULL;
}

struct history_finding history_check(const struct history *history, uint64_t steps_max)
{
    /* Far from where sums of steps would overflow. */
    steps_max = MIN(steps_max, UINT64_MAX / 16);
    key_array keys = split_by_key(history);
    struct puzzle puzzle = {history, .bytes_max = HISTORY_CHECK_BYTES_MAX};
    struct history_finding finding = {.key_count = keys.count};
    const struct key *culprit = check_keys(&puzzle, &keys, steps_max, &finding.verdict);
    finding.steps = puzzle.steps;
    if (culprit != NULL) {
        finding.key = culprit->ops.items[0]->key;
        finding.key_op_count = culprit->ops.count;
        finding.is_out_of_memory = culprit->is_too_large;
        if (finding.verdict == VERDICT_FAIL) {
            finding.cut = history_cut(&puzzle, &culprit->ops, steps_max);
        }
    }
    ARRAY_EACH (key, &keys) {
        array_free(&key->ops);
    }
    array_free(&keys);
    array_free(&puzzle.entries);
    return finding;
}

void history_finding_free(struct history_finding *finding)
{
    array_free(&finding->cut);
}
