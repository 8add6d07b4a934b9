/* Random runs are written as records while a plain model, which shares no code with the trace,
 * spells out what each tick should read as. */
#include "engine/base/hash.h"
#include "formats/trace/describe.h"
#include "tests/support/shell.h"
#include "tests/support/story.h"

#include <inttypes.h>

enum {
    READY_MAX = 9,
    NAME_COUNT = 6,
    ENTRY_MAX = NAME_COUNT * 2 * 2
};

static const char *const names[NAME_COUNT] = {"a", "b", "n1/main", "worker.2", "a.c:1", "é"};
static const struct site sites[] = {{NULL, 0}, {"a.c", 1}, {"/x:y/b.c", 70000}, {"libc.so.6", 0}};
static const char *const site_texts[] = {NULL, "a.c:1", "/x:y/b.c:70000", "libc.so.6"};

struct actor {
    uint64_t name, occurrence, cause;
    int64_t age;
};

struct entry {
    uint64_t section, name, number;
    char value[8];
};

struct model {
    struct story story;
    uint64_t seed, draws;
    uint64_t name_ids[2][NAME_COUNT], site_ids[ARRAY_LENGTH(sites)];
    uint64_t tick, decisions, departures;
    int64_t time_ns, last_age;
    struct actor ready[READY_MAX]; /* by slot */
    size_t ready_count;
    struct entry entries[ENTRY_MAX]; /* by age */
    size_t entry_count;
    struct text head, decided, happened, changed; /* of this tick */
    ARRAY(uint64_t) hashes;
};

static uint64_t draw(struct model *model, uint64_t bound)
{
    return hash_below(hash_at(model->seed, model->draws++), bound);
}

/* Every name has two ids. */
static uint64_t id_of(struct model *model, uint64_t name)
{
    return model->name_ids[draw(model, 2)][name];
}

static void spell_site(struct site site, struct text *out)
{
    text_format(out, " at %s:%u;", site.path == NULL ? "-" : site.path, site.line);
}

static size_t slot_of(const struct model *model, size_t option)
{
    size_t oldest = 0;
    for (size_t slot = 0; slot < model->ready_count; slot++) {
        oldest = model->ready[slot].age < model->ready[oldest].age ? slot : oldest;
    }
    return option == 0 ? oldest : (option == oldest ? 0 : option);
}

static struct actor take(struct model *model, size_t option)
{
    struct actor *slot = &model->ready[slot_of(model, option)];
    const struct actor actor = *slot;
    *slot = model->ready[--model->ready_count];
    return actor;
}

static uint64_t join(struct model *model, struct actor actor)
{
    const uint64_t front = draw(model, 6) == 0;
    model->last_age++;
    actor.age = front != 0 ? -model->last_age : model->last_age;
    model->ready[model->ready_count++] = actor;
    return front;
}

static void add_ready(struct model *model)
{
    struct actor actor = {.name = draw(model, NAME_COUNT)};
    actor.occurrence = draw(model, UINT64_C(1) << draw(model, 64));
    actor.cause = draw(model, model->tick + 1);
    struct record record = {RECORD_READY,
                            .ready = {id_of(model, actor.name), model->name_ids[0][0],
                                      actor.occurrence, 0, model->tick - actor.cause}};
    record.ready.front = join(model, actor);
    story_add(&model->story, record, NULL);
}

static void add_decision(struct model *model)
{
    static const char *const options[] = {"reveal 2", "reveal 1", "keep"};
    const uint64_t pick = draw(model, 3);
    const uint64_t kind = 1 + draw(model, DECISION_KIND_COUNT - 1);
    const uint64_t occurrence = draw(model, 1000);
    story_decide(&model->story, (enum decision_kind)kind, "point", occurrence, pick,
                 "reveal 2|reveal 1|keep");
    const bool departs = pick != 0 && kind != DECISION_RANDOM;
    model->departures += departs;
    text_format(&model->decided, "%" PRIu64 " %s %d point#%" PRIu64 ": %s,reveal 2,reveal 1,keep;",
                model->decisions++, decision_kind_words[kind], departs, occurrence, options[pick]);
}

static void add_event(struct model *model)
{
    /* Now and then a long one, so that frames end by size as well as by ticks. */
    static const char text[100000] = "out\0put";
    const size_t size = draw(model, 150) == 0 ? sizeof text : draw(model, 9);
    const uint64_t site = draw(model, ARRAY_LENGTH(sites));
    const uint64_t kind = draw(model, EVENT_KIND_COUNT);
    const uint64_t cause = draw(model, model->tick + 1);
    const struct record record = {
        RECORD_EVENT, text, size,
        .event = {model->site_ids[site], id_of(model, 2), kind, model->tick - cause}};
    story_add(&model->story, record, NULL);
    text_format(&model->happened, "%s %s %" PRIu64, event_kind_words[kind], names[2], cause);
    text_append_bytes(&model->happened, text, size);
    spell_site(sites[site], &model->happened);
}

static void spell_entry(const struct trace_entry *entry, struct text *out)
{
    text_append(out, section_words[entry->section]);
    describe_change(entry, out);
}

static void add_change(struct model *model)
{
    struct entry entry = {.section = draw(model, 2) * SECTION_NODE};
    entry.name = draw(model, NAME_COUNT);
    entry.number = draw(model, 2);
    snprintf(entry.value, sizeof entry.value, "%d", (int)draw(model, 100));
    const bool present = draw(model, 3) != 0;
    const struct record record = {
        RECORD_STATE, .state = {id_of(model, entry.name), entry.section, entry.number, present}};
    story_add(&model->story, record, entry.value);
    size_t at = 0;
    while (at < model->entry_count &&
           memcmp(&model->entries[at], &entry, offsetof(struct entry, value)) != 0) {
        at++;
    }
    const bool existed = at < model->entry_count;
    if (present || existed) {
        spell_entry(&(struct trace_entry){(enum section)entry.section, names[entry.name],
                                          entry.number, present ? entry.value : NULL,
                                          existed ? model->entries[at].value : NULL},
                    &model->changed);
    }
    if (present) {
        model->entries[at] = entry;
        model->entry_count += !existed;
    } else if (existed) {
        memmove(&model->entries[at], &model->entries[at + 1],
                (--model->entry_count - at) * sizeof entry);
    }
}

static struct actor begin_tick(struct model *model)
{
    const uint64_t pick = draw(model, model->ready_count);
    const uint64_t forced = draw(model, 8) == 0;
    story_add(&model->story, (struct record){RECORD_TICK, .tick = {pick, forced}}, NULL);
    struct text options = {0};
    for (size_t option = 0; option < model->ready_count; option++) {
        const struct actor *actor = &model->ready[slot_of(model, option)];
        text_format(&options, ",run %s#%" PRIu64, names[actor->name], actor->occurrence);
    }
    const struct actor actor = take(model, pick);
    if (forced == 0 && model->ready_count > 0) {
        const struct actor *rival = &model->ready[slot_of(model, 0)];
        model->departures += pick != 0;
        text_format(&model->decided,
                    "%" PRIu64 " schedule %d %s#%" PRIu64 ": before %s#%" PRIu64 "%s;",
                    model->decisions++, pick != 0, names[actor.name], actor.occurrence,
                    names[rival->name], rival->occurrence, text_string(&options));
    }
    text_free(&options);
    text_format(&model->head, "%" PRId64 " %s#%" PRIu64 " a %" PRIu64, model->time_ns,
                names[actor.name], actor.occurrence, actor.cause);
    return actor;
}

static void end_tick(struct model *model, struct actor actor)
{
    const uint64_t site = draw(model, 3) == 0 ? draw(model, ARRAY_LENGTH(sites)) : actor.name % 2;
    struct record record = {RECORD_STOP, .stop = {model->site_ids[site]}};
    if (model->ready_count == 0 || (model->ready_count < READY_MAX && draw(model, 4) != 0)) {
        record.type = RECORD_YIELD;
        record.yield.front =
            join(model, (struct actor){actor.name, actor.occurrence + 1, model->tick, 0});
    }
    story_add(&model->story, record, NULL);
    struct text *all = &model->head;
    spell_site(sites[site], all);
    struct text *parts[] = {&model->decided, &model->happened, &model->changed};
    for (size_t at = 0; at < ARRAY_LENGTH(parts); at++) {
        text_append_bytes(all, text_string(parts[at]), parts[at]->size);
        text_free(parts[at]);
    }
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        for (struct entry *entry = model->entries; entry < model->entries + model->entry_count;
             entry++) {
            if (entry->section == section) {
                spell_entry(&(struct trace_entry){section, names[entry->name], entry->number,
                                                  entry->value, NULL},
                            all);
            }
        }
    }
    array_push(&model->hashes, hash_bytes(all->bytes, all->size, 0));
    text_free(all);
}

static void add_anything(struct model *model)
{
    const uint64_t what = draw(model, 7);
    if (what < 2 && model->ready_count < READY_MAX) {
        add_ready(model);
    } else if (what == 2 && model->ready_count > 0) {
        const uint64_t option = draw(model, model->ready_count);
        take(model, option);
        story_add(&model->story, (struct record){RECORD_UNREADY, .unready = {option}}, NULL);
    } else if (what == 3) {
        const uint64_t elapsed_ns = draw(model, 5000000000);
        model->time_ns += (int64_t)elapsed_ns;
        story_add(&model->story, (struct record){RECORD_CLOCK, .clock = {elapsed_ns}}, NULL);
    } else if (what == 4) {
        add_decision(model);
    } else if (what == 5) {
        add_event(model);
    } else {
        add_change(model);
    }
}

static void write_run(struct model *model, uint64_t tick_count, uint64_t one_record_in)
{
    model->story = story_begin("run.btrace");
    for (size_t name = 0; name < NAME_COUNT; name++) {
        model->name_ids[0][name] = story_string(&model->story, names[name]);
        model->name_ids[1][name] = story_string(&model->story, names[name]);
    }
    for (size_t site = 0; site < ARRAY_LENGTH(sites); site++) {
        model->site_ids[site] = story_string(&model->story, site_texts[site]);
    }
    add_ready(model);
    add_change(model);
    add_event(model);
    for (; model->tick < tick_count; model->tick++) {
        const struct actor actor = begin_tick(model);
        for (uint64_t left = draw(model, one_record_in) == 0 ? draw(model, 6) : 0; left > 0;
             left--) {
            add_anything(model);
        }
        end_tick(model, actor);
    }
    story_end(&model->story, NULL);
}

static void spell_tick(struct trace *trace, const struct trace_tick *tick, struct text *out)
{
    text_format(out, "%" PRId64 " %s#%" PRIu64 " %s %" PRIu64, tick->time_ns, tick->actor.name,
                tick->actor.occurrence, tick->actor.node, tick->cause);
    spell_site(tick->site, out);
    ARRAY_EACH (decision, &tick->decisions) {
        text_format(out, "%" PRIu64 " %s %d ", decision->index, decision_kind_words[decision->kind],
                    decision->is_departure);
        describe_decision(decision, out);
        for (uint64_t option = 0; option < decision->option_count; option++) {
            text_append(out, ",");
            trace_option(trace, decision, option, out);
        }
        text_append(out, ";");
    }
    ARRAY_EACH (event, &tick->events) {
        text_format(out, "%s %s %" PRIu64, event_kind_words[event->kind], event->peer,
                    event->cause);
        text_append_bytes(out, event->text, event->text_size);
        spell_site(event->site, out);
    }
    ARRAY_EACH (change, &tick->changes) {
        spell_entry(change, out);
    }
    trace_entry_array entries = {0};
    trace_state(trace, &entries);
    ARRAY_EACH (entry, &entries) {
        spell_entry(entry, out);
    }
    array_free(&entries);
}

static void check_tick(struct trace *trace, const struct model *model, uint64_t number)
{
    struct error error;
    const struct trace_tick *tick = trace_read_tick(trace, number, &error);
    if (tick == NULL) {
        cr_assert_fail("%s", error.message);
        return;
    }
    struct text text = {0};
    spell_tick(trace, tick, &text);
    if (tick->number != number ||
        hash_bytes(text.bytes, text.size, 0) != model->hashes.items[number]) {
        cr_assert_fail("seed %" PRIu64 ", tick %" PRIu64 ": %s", model->seed, number, text.bytes);
    }
    text_free(&text);
}

static void check_round_trip(uint64_t seed, uint64_t tick_count, uint64_t one_record_in)
{
    struct model model = {.seed = seed};
    write_run(&model, tick_count, one_record_in);
    struct trace *trace = story_open("run.btrace");
    const struct trace_summary *summary = trace_summary(trace);
    cr_assert(summary->complete && summary->tick_count == tick_count &&
              summary->decision_count == model.decisions &&
              summary->departure_count == model.departures);
    for (uint64_t number = 0; number < tick_count; number++) {
        check_tick(trace, &model, number);
    }
    uint64_t number = 0;
    uint64_t index = 0;
    for (int seek = 0; seek < 40; seek++) {
        /* Far jumps alternate with steps either way that stay among the recent ticks, or just not.
         */
        const uint64_t step = seek % 2 == 0 ? draw(&model, tick_count) : draw(&model, 600) - 300;
        number = (number + tick_count * 300 + step) % tick_count;
        check_tick(trace, &model, number);
        if (model.decisions > 0) {
            struct error error;
            index = (index + model.decisions * 300 + step) % model.decisions;
            const struct trace_decision *decision = trace_read_decision(trace, index, &error);
            cr_assert(decision != NULL && decision->index == index);
        }
    }
    trace_close(trace);
    array_free(&model.hashes);
}

Test(trace_round_trip, short_runs)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        check_round_trip(seed, seed, 1);
    }
}

Test(trace_round_trip, busy_ticks_in_frames_that_end_by_size)
{
    check_round_trip(100, 8000, 1);
}

Test(trace_round_trip, quiet_ticks_in_frames_that_end_by_count)
{
    check_round_trip(101, 35000, 60);
}
