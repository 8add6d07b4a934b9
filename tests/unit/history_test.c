/* The checker beside an oracle that tries every order of a small history. In the oracle a state,
 * and any value, is a string of letters. */
#include "engine/history/check.h"

#include "engine/base/hash.h"
#include "engine/history/describe.h"
#include "engine/history/record.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

enum {
    SMALL_OPS_MAX = 9,
    PROCESSES_MAX = 16,
    LETTERS_MAX = 24,
    KEY_COUNT = 2,
    SEED_COUNT = 2500,
};

struct letters {
    char of[LETTERS_MAX];
};

struct subject {
    enum history_model model;
    bool has_lists;
    const char *functions[6]; /* one is drawn for each operation */
};

struct made_op {
    const char *f;
    int key, began, ended;
    enum history_type outcome;
    struct letters value, seen; /* `seen` is a result, or the old value of a cas */
    bool has_acted, has_succeeded;
};

struct made {
    const struct subject *subject;
    uint64_t seed, draws;
    struct made_op ops[SMALL_OPS_MAX];
    int count;
    struct text lines;
};

static int draw(struct made *made, int bound)
{
    return (int)hash_below(hash_at(hash_mix(made->seed), ++made->draws), (uint64_t)bound);
}

static bool is(const struct made_op *op, const char *f)
{
    return strcmp(op->f, f) == 0;
}

static bool returns(const struct made_op *op)
{
    return is(op, "read") || is(op, "dequeue") || is(op, "pop");
}

static void change_members(struct letters *state, char member, bool adds)
{
    struct letters members = {0};
    for (int letter = 'a', size = 0; letter <= 'z'; letter++) {
        if (letter == member ? adds : strchr(state->of, letter) != NULL) {
            members.of[size++] = (char)letter;
        }
    }
    *state = members;
}

/* Returns what the operation sees. */
static struct letters act(struct letters *state, const struct made_op *op)
{
    struct letters seen = *state;
    const size_t size = strlen(state->of);
    if (is(op, "write") || (is(op, "cas") && strcmp(state->of, op->seen.of) == 0)) {
        *state = op->value;
    } else if (is(op, "append") || is(op, "enqueue") || is(op, "push")) {
        state->of[size] = op->value.of[0];
    } else if (is(op, "add") || is(op, "remove")) {
        change_members(state, op->value.of[0], is(op, "add"));
    } else if (is(op, "dequeue")) {
        seen = (struct letters){{state->of[0]}};
        memmove(state->of, state->of + 1, size);
    } else if (is(op, "pop") && size > 0) {
        seen = (struct letters){{state->of[size - 1]}};
        state->of[size - 1] = '\0';
    }
    return seen;
}

/* `held` are those of `left` that must be placed. Both are sets of bits. */
static bool has_order(const struct made *made, unsigned left, unsigned held, struct letters state)
{
    for (int at = 0; at < made->count && (left & held) != 0; at++) {
        const struct made_op *op = &made->ops[at];
        unsigned passed = 0;
        for (int other = 0; other < made->count; other++) {
            passed |= made->ops[other].outcome == HISTORY_OK && made->ops[other].ended < op->began
                          ? 1U << other
                          : 0;
        }
        if ((left >> at & 1) == 0 || (passed & left & held) != 0) {
            continue;
        }
        struct letters after = state;
        const struct letters seen = act(&after, op);
        const bool is_known = op->outcome == HISTORY_OK && (returns(op) || is(op, "cas"));
        /* To place one that need not be, and that changes nothing, would only take longer. */
        const bool is_idle = (held >> at & 1) == 0 && strcmp(after.of, state.of) == 0;
        if (!is_idle && (!is_known || strcmp(seen.of, op->seen.of) == 0) &&
            has_order(made, left & ~passed & ~(1U << at), held, after)) {
            return true;
        }
    }
    return (left & held) == 0;
}

/* The operations outside `held` need not have happened. */
static bool is_linearizable(const struct made *made, unsigned held)
{
    for (int key = 0; key < KEY_COUNT; key++) {
        unsigned possible = 0;
        unsigned certain = 0;
        for (int at = 0; at < made->count; at++) {
            const struct made_op *op = &made->ops[at];
            possible |= op->key == key && op->outcome != HISTORY_FAIL ? 1U << at : 0;
            certain |= op->outcome == HISTORY_OK ? 1U << at : 0;
        }
        if (!has_order(made, possible, held & certain, (struct letters){0})) {
            return false;
        }
    }
    return true;
}

static void spell(struct text *out, struct letters value, bool is_list)
{
    if (!is_list || (value.of[0] == '\0' && strstr(out->bytes, "append") == NULL)) {
        text_format(out, value.of[0] == '\0' ? "null" : "\"%s\"", value.of);
        return;
    }
    text_append(out, "[");
    for (const char *letter = value.of; *letter != '\0'; letter++) {
        text_format(out, "%s\"%c\"", letter == value.of ? "" : ",", *letter);
    }
    text_append(out, "]");
}

static void write_event(struct made *made, int process, const struct made_op *op)
{
    struct text *out = &made->lines;
    const bool has_lists = made->subject->has_lists;
    text_format(out, "{\"process\":%d,\"type\":\"%s\",\"f\":\"%s\",\"key\":%d,\"value\":", process,
                history_type_words[op->outcome], op->f, op->key);
    if (is(op, "cas")) {
        text_append(out, "[");
        spell(out, op->seen, has_lists && op->seen.of[0] != '\0');
        text_append(out, ",");
        spell(out, op->value, has_lists);
        text_append(out, "]");
    } else if (returns(op)) {
        spell(out, op->outcome == HISTORY_OK ? op->seen : (struct letters){0}, has_lists);
    } else {
        spell(out, op->value, has_lists && is(op, "write"));
    }
    text_append(out, "}\n");
}

static struct made_op *begin_op(struct made *made, int letter_count, const struct letters *states)
{
    struct made_op *op = &made->ops[made->count++];
    op->f = made->subject->functions[draw(made, ARRAY_LENGTH(made->subject->functions))];
    op->key = made->subject->model == MODEL_KV ? draw(made, KEY_COUNT) : 0;
    op->value.of[0] = (char)('a' + (letter_count == 0 ? made->count : draw(made, letter_count)));
    op->seen = draw(made, 2) == 0 ? states[op->key] : made->ops[draw(made, made->count)].value;
    return op;
}

/* The system that is simulated now and then acts on an earlier state, or misreports an outcome. */
static void make_history(struct made *made)
{
    const int process_count = 1 + draw(made, 5);
    const int letter_count = draw(made, 4);
    const int unknown_odds = 2 + draw(made, 10);
    struct made_op *open[PROCESSES_MAX] = {0};
    struct letters states[SMALL_OPS_MAX + 1][KEY_COUNT] = {0};
    for (int time = 1, version = 0; time < 4 * SMALL_OPS_MAX; time++) {
        const int process = draw(made, process_count);
        struct made_op *op = open[process];
        if (op == NULL && made->count < SMALL_OPS_MAX) {
            open[process] = op = begin_op(made, letter_count, states[version]);
            op->began = time;
            write_event(made, process, op);
        } else if (op != NULL && !op->has_acted) {
            const int base = draw(made, 4) == 0 ? draw(made, version + 1) : version;
            memcpy(states[++version], states[base], sizeof *states);
            const struct letters seen = act(&states[version][op->key], op);
            op->has_acted = true;
            op->has_succeeded = !is(op, "cas") || strcmp(seen.of, op->seen.of) == 0;
            op->seen = returns(op) ? seen : op->seen;
        } else if (op != NULL) {
            op->outcome = op->has_succeeded == (draw(made, 20) > 0) ? HISTORY_OK : HISTORY_FAIL;
            op->outcome = draw(made, unknown_odds) == 0 ? HISTORY_INFO : op->outcome;
            op->ended = time;
            open[process] = NULL;
            write_event(made, process, op);
        }
    }
}

static bool step_stack(void *state, const bt_operation *operation)
{
    const struct made_op op = {operation->f, .value = {{operation->value[1]}}};
    const struct letters seen = act(state, &op);
    return !returns(&op) || operation->result == NULL ||
           seen.of[0] == (operation->result[0] == '"' ? operation->result[1] : '\0');
}

static struct history history_of(enum history_model model, const char *lines)
{
    struct history history = {model, "line", .custom = {sizeof(struct letters), NULL, step_stack}};
    struct history_source source = {0};
    for (const char *line = lines; *line != '\0'; line += strcspn(line, "\n") + 1) {
        const struct history_op *op = NULL;
        struct text problem = {0};
        source.at++;
        if (!history_record_line(&history, &source, line, strcspn(line, "\n"), &op, &problem)) {
            cr_assert_fail("%s in:\n%s", problem.bytes, line);
        }
    }
    return history;
}

static void expect_same_as_oracle(struct subject subject)
{
    int failure_count = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        struct made made = {&subject, .seed = seed};
        make_history(&made);
        SCOPED(history_release)
        struct history history = history_of(subject.model, made.lines.bytes);
        SCOPED(history_finding_free)
        struct history_finding finding = history_check(&history, HISTORY_STEPS_STANDARD);
        unsigned cut = 0;
        ARRAY_EACH (op, &finding.cut) {
            cut |= 1U << (*op - history.ops.items);
        }
        if (finding.verdict != (is_linearizable(&made, ~0U) ? VERDICT_PASS : VERDICT_FAIL)) {
            cr_assert_fail("wrongly %s:\n%s", verdict_words[finding.verdict], made.lines.bytes);
        }
        if (finding.verdict == VERDICT_FAIL && is_linearizable(&made, cut)) {
            cr_assert_fail("the cut %#x can be explained:\n%s", cut, made.lines.bytes);
        }
        failure_count += finding.verdict == VERDICT_FAIL;
        text_free(&made.lines);
    }
    cr_assert(failure_count > SEED_COUNT / 10 && failure_count < SEED_COUNT * 9 / 10, "%d failed",
              failure_count);
}

Test(history, a_register_agrees_with_brute_force)
{
    expect_same_as_oracle(
        (struct subject){MODEL_REGISTER, false, {"read", "read", "write", "write", "cas", "cas"}});
}

Test(history, keys_and_appends_to_strings_agree_with_brute_force)
{
    expect_same_as_oracle(
        (struct subject){MODEL_KV, false, {"read", "read", "write", "append", "append", "cas"}});
}

Test(history, appends_to_a_list_agree_with_brute_force)
{
    expect_same_as_oracle((struct subject){
        MODEL_REGISTER, true, {"read", "read", "write", "append", "append", "cas"}});
}

Test(history, a_set_agrees_with_brute_force)
{
    expect_same_as_oracle(
        (struct subject){MODEL_SET, true, {"read", "read", "add", "add", "remove", "remove"}});
}

Test(history, a_queue_agrees_with_brute_force)
{
    expect_same_as_oracle((struct subject){
        MODEL_QUEUE, false, {"enqueue", "enqueue", "enqueue", "dequeue", "dequeue", "dequeue"}});
}

Test(history, a_stack_written_in_c_agrees_with_brute_force)
{
    expect_same_as_oracle(
        (struct subject){MODEL_CUSTOM, false, {"push", "push", "push", "pop", "pop", "pop"}});
}
