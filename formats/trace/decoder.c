#include "formats/trace/decoder.h"

static bool read_strings(struct decoder *decoder, struct input in)
{
    decoder->strings.count = 0;
    array_push(&decoder->strings, (struct decoded_string){.site = {NULL, 0}});
    while (input_left(&in) > 0 && decoder->strings.count < FRAME_ITEMS_MAX) {
        array_push(&decoder->strings, (struct decoded_string){.site = input_site(&in)});
    }
    return !in.failed && input_left(&in) == 0;
}

bool decoder_open(struct decoder *decoder, struct input content)
{
    decoder->frame_start = totals_get(&content);
    decoder->frame_end = totals_get(&content);
    uint64_t sizes[COLUMN_COUNT];
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        sizes[column] = input_number(&content);
    }
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        decoder->whole_columns[column] = input_take(&content, sizes[column]);
    }
    const struct totals *start = &decoder->frame_start;
    const struct totals *end = &decoder->frame_end;
    return !content.failed && sizes[COLUMN_CODES] <= FRAME_ITEMS_MAX && start->ticks < end->ticks &&
           end->ticks - start->ticks <= sizes[COLUMN_CODES] &&
           end->decisions - start->decisions <= sizes[COLUMN_CODES] &&
           read_strings(decoder, decoder->whole_columns[COLUMN_STRINGS]);
}

const char *decoder_name(const struct decoder *decoder, uint64_t string)
{
    INVARIANT(string < decoder->strings.count);
    const char *name = decoder->strings.items[string].site.path;
    return name == NULL ? "" : name;
}

/* Members come oldest first, each with its slot. The slots must be a permutation. */
static bool read_ready_set(struct decoder *decoder, struct input *in)
{
    struct ready *ready = &decoder->ready_set.ready;
    const uint64_t latest = totals_latest_tick(&decoder->totals);
    const uint64_t count = input_below(in, FRAME_ITEMS_MAX + 1);
    ready_set_clear(&decoder->ready_set);
    for (uint64_t age = 0; age < count && !in->failed; age++) {
        struct member member = {.name = input_below(in, decoder->strings.count)};
        member.node = input_below(in, decoder->strings.count);
        member.occurrence = input_number(in);
        member.cause = latest - input_below(in, latest + 1);
        ready_set_add(&decoder->ready_set, member, false);
        ready->ends.older->slot = input_below(in, count);
        array_last(&ready->slots) = NULL;
    }
    for (struct ready_link *link = ready->ends.newer; link != &ready->ends; link = link->newer) {
        if (in->failed || ready->slots.items[link->slot] != NULL) {
            return false;
        }
        ready->slots.items[link->slot] = link;
    }
    return true;
}

static void read_state(struct decoder *decoder, struct input *in)
{
    state_clear(&decoder->state);
    for (uint64_t left = input_below(in, FRAME_ITEMS_MAX + 1); left > 0 && !in->failed; left--) {
        const uint64_t name = input_below(in, decoder->strings.count);
        const enum section section = (enum section)input_below(in, SECTION_COUNT);
        const uint64_t number = input_number(in);
        state_set(&decoder->state, section, name, number, input_string(in));
    }
}

static void read_acts(struct decoder *decoder, struct input *in)
{
    const struct ready *ready = &decoder->ready_set.ready;
    while (input_left(in) > 0 && !in->failed) {
        const uint64_t slot = input_below(in, ready->slots.count);
        struct member_act act = {.name = input_below(in, decoder->strings.count)};
        act.occurrence = input_number(in);
        if (!in->failed) {
            ((struct member *)ready->slots.items[slot])->act = act;
        }
    }
}

bool decoder_rewind(struct decoder *decoder)
{
    memcpy(decoder->columns, decoder->whole_columns, sizeof decoder->columns);
    ARRAY_EACH (string, &decoder->strings) {
        memset(string->counters, 0, sizeof string->counters);
    }
    decoder->totals = decoder->frame_start;
    decoder->postponed.count = 0;
    decoder->actor = NULL;
    decoder->next_decision.name = NULL;
    struct input *keyframe = &decoder->columns[COLUMN_KEYFRAME];
    if (!read_ready_set(decoder, keyframe)) {
        return false;
    }
    read_state(decoder, keyframe);
    read_acts(decoder, keyframe);
    return !keyframe->failed;
}

static bool read_fields(struct decoder *decoder, struct record *record)
{
    const struct record_shape shape = record_shapes[record->type];
    const struct record_coding coding = record_codings[record->type];
    struct input *in = &decoder->columns[COLUMN_FIELDS];
    for (size_t field = 0; field < shape.field_count; field++) {
        record->fields[field] =
            field < shape.string_count ? input_below(in, decoder->strings.count) : input_number(in);
    }
    if (coding.counter_field != 0) {
        uint64_t *last = &decoder->strings.items[record->fields[0]].counters[coding.counter_kind];
        const uint64_t step = record->fields[coding.counter_field];
        *last += step >> 1 ^ -(step & 1);
        record->fields[coding.counter_field] = *last;
    }
    record->text = "";
    if (shape.has_text) {
        record->text = input_text(&decoder->columns[COLUMN_TEXTS], &record->text_size);
    }
    return !in->failed && !decoder->columns[COLUMN_TEXTS].failed;
}

static struct record *postpone(struct decoder *decoder, enum record_type type)
{
    array_reserve(&decoder->postponed, decoder->postponed.count + 1);
    struct record *record = &decoder->postponed.items[decoder->postponed.count++];
    record->type = type;
    return record;
}

struct trace_actor decoder_actor(const struct decoder *decoder, const struct member *member)
{
    return (struct trace_actor){
        decoder_name(decoder, member->name),
        decoder_name(decoder, member->node),
        member->occurrence,
        {decoder->strings.items[member->act.name].site.path, member->act.occurrence, 0}};
}

/* Sets each field in turn: clearing the whole struct first would double the cost of a tick. */
static void add_schedule(const struct decoder *decoder, uint64_t pick, struct trace_tick *tick)
{
    const struct ready_link *oldest = decoder->ready_set.ready.ends.newer;
    array_reserve(&tick->decisions, tick->decisions.count + 1);
    struct trace_decision *decision = &tick->decisions.items[tick->decisions.count++];
    decision->index = decoder->totals.decisions - 1;
    decision->tick = tick->number;
    decision->kind = DECISION_SCHEDULE;
    decision->flags = 0;
    decision->point = tick->actor.name;
    decision->occurrence = tick->actor.occurrence;
    decision->part = 0;
    decision->act = tick->actor.act;
    decision->site = (struct site){NULL, 0};
    decision->pick = pick;
    decision->option_count = ready_set_count(&decoder->ready_set);
    decision->value = NULL;
    decision->is_departure = pick != 0;
    decision->rival =
        decoder_actor(decoder, (const struct member *)(pick == 0 ? oldest->newer : oldest));
    decision->options = NULL;
    decision->options_size = 0;
}

static bool begin_tick(struct decoder *decoder, bool forced, struct trace_tick *tick)
{
    struct ready_set *ready_set = &decoder->ready_set;
    const uint64_t latest = totals_latest_tick(&decoder->totals);
    for (size_t at = 0; at < decoder->postponed.count; at++) {
        if (!ready_set_follow(ready_set, &decoder->postponed.items[at], latest)) {
            return false;
        }
    }
    decoder->postponed.count = 0;
    struct record *record = postpone(decoder, RECORD_TICK);
    record->tick.pick = input_below(&decoder->columns[COLUMN_PICKS], ready_set_count(ready_set));
    record->tick.forced = forced;
    if (decoder->columns[COLUMN_PICKS].failed) {
        return false;
    }
    decoder->actor = ready_set_at(ready_set, record->tick.pick);
    tick->time_ns = (int64_t)decoder->totals.time_ns;
    tick->actor = decoder_actor(decoder, decoder->actor);
    tick->cause = decoder->actor->cause;
    if (totals_add_tick(&decoder->totals, record, ready_set_count(ready_set))) {
        add_schedule(decoder, record->tick.pick, tick);
    }
    return true;
}

static struct trace_act act_of(const struct decoder *decoder, const struct record *record)
{
    return (struct trace_act){decoder->strings.items[record->act.name].site.path,
                              record->act.occurrence, record->act.part};
}

static bool add_yield(struct decoder *decoder, uint64_t site, uint64_t front,
                      struct trace_tick *tick)
{
    if (decoder->actor == NULL) {
        return false;
    }
    decoder->actor->site = site;
    decoder->actor = NULL;
    if (decoder->postponed.count > 0 && array_last(&decoder->postponed).type == RECORD_ACT) {
        tick->next_act = act_of(decoder, &array_last(&decoder->postponed));
    }
    postpone(decoder, RECORD_YIELD)->yield.front = front;
    tick->site = decoder->strings.items[site].site;
    return true;
}

static void add_decision(struct decoder *decoder, const struct record *record,
                         struct trace_tick *tick)
{
    const size_t value_size = strnlen(record->text, record->text_size);
    const size_t options_at = value_size + (value_size < record->text_size);
    const struct trace_decision decision = {.index = decoder->totals.decisions - 1,
                                            .tick = tick->number,
                                            .kind = (enum decision_kind)record->decision.kind,
                                            .flags = (unsigned)record->decision.flags,
                                            .point = decoder_name(decoder, record->decision.point),
                                            .occurrence = record->decision.occurrence,
                                            .part = record->decision.part,
                                            .act = decoder->next_decision,
                                            .site =
                                                decoder->strings.items[record->decision.site].site,
                                            .pick = record->decision.pick,
                                            .option_count = record->decision.option_count,
                                            .value = record->text,
                                            .is_departure = record_is_departure(record),
                                            .options = record->text + options_at,
                                            .options_size = record->text_size - options_at};
    array_push(&tick->decisions, decision);
    decoder->next_decision.name = NULL;
}

static void add_act(struct decoder *decoder, const struct record *record, struct trace_tick *tick)
{
    const struct trace_act act = act_of(decoder, record);
    if (record->act.role == ACT_ROLE_JOINS) {
        *postpone(decoder, RECORD_ACT) = *record;
    } else if (record->act.role == ACT_ROLE_DECISION) {
        decoder->next_decision = act;
    } else {
        array_push(&tick->passed,
                   (struct trace_passed_act){act, decoder->strings.items[record->act.site].site});
    }
}

static void add_event(const struct decoder *decoder, const struct record *record,
                      struct trace_tick *tick)
{
    const struct trace_event event = {.kind = (enum event_kind)record->event.kind,
                                      .site = decoder->strings.items[record->event.site].site,
                                      .peer = decoder->strings.items[record->event.peer].site.path,
                                      .cause = tick->number - record->event.ticks_back,
                                      .text = record->text,
                                      .text_size = record->text_size};
    array_push(&tick->events, event);
}

static void add_packet(const struct decoder *decoder, const struct record *record,
                       struct trace_tick *tick)
{
    const struct trace_packet packet = {.kind = (enum packet_kind)record->packet.kind,
                                        .is_lost = record->packet.is_lost != 0,
                                        .from = {decoder_name(decoder, record->packet.from),
                                                 record->text, (uint16_t)record->packet.from_port},
                                        .to = {decoder_name(decoder, record->packet.to),
                                               record->text + PACKET_HOST_BYTES,
                                               (uint16_t)record->packet.to_port},
                                        .sequence = (uint32_t)record->packet.sequence,
                                        .acknowledged = (uint32_t)record->packet.acknowledged,
                                        .payload = record->text + PACKET_HOSTS_BYTES,
                                        .payload_size = record->text_size - PACKET_HOSTS_BYTES};
    array_push(&tick->packets, packet);
}

static void add_change(struct decoder *decoder, const struct record *record,
                       struct trace_tick *tick)
{
    struct trace_entry change = {.section = (enum section)record->state.section,
                                 .name = decoder_name(decoder, record->state.name),
                                 .number = record->state.number,
                                 .value = record->state.present != 0 ? record->text : NULL};
    change.was =
        state_set(&decoder->state, change.section, record->state.name, change.number, change.value);
    if (change.value != NULL || change.was != NULL) {
        array_push(&tick->changes, change);
    }
}

static bool read_record(struct decoder *decoder, uint8_t code, struct trace_tick *tick)
{
    if (code == RECORD_STRING || code > RECORD_PACKET) {
        return false;
    }
    struct record record = {.type = (enum record_type)code};
    if (!read_fields(decoder, &record) || !totals_add(&decoder->totals, &record)) {
        return false;
    }
    switch (record.type) {
    case RECORD_READY:
    case RECORD_UNREADY:
        *postpone(decoder, record.type) = record;
        break;
    case RECORD_YIELD:
        return add_yield(decoder, record.yield.site, record.yield.front, tick);
    case RECORD_STOP:
        tick->site = decoder->strings.items[record.stop.site].site;
        break;
    case RECORD_DECISION:
        add_decision(decoder, &record, tick);
        break;
    case RECORD_EVENT:
        add_event(decoder, &record, tick);
        break;
    case RECORD_STATE:
        add_change(decoder, &record, tick);
        break;
    case RECORD_ACT:
        add_act(decoder, &record, tick);
        break;
    case RECORD_PACKET:
        add_packet(decoder, &record, tick);
        break;
    default:
        break;
    }
    return true;
}

bool decoder_next(struct decoder *decoder, struct trace_tick *tick)
{
    INVARIANT(decoder->totals.ticks < decoder->frame_end.ticks);
    tick->number = decoder->totals.ticks;
    tick->next_act.name = NULL;
    tick->site = (struct site){NULL, 0};
    tick->decisions.count = tick->events.count = tick->changes.count = tick->passed.count = 0;
    tick->packets.count = 0;
    tick->is_of_cluster = decoder->is_of_cluster;
    bool has_begun = false;
    for (struct input *codes = &decoder->columns[COLUMN_CODES]; codes->at < codes->end;
         codes->at++) {
        const uint8_t code = *codes->at;
        bool is_sound = false;
        if (code == RECORD_TICK || code == CODE_FORCED_TICK) {
            if (has_begun) {
                return decoder->totals.ticks < decoder->frame_end.ticks &&
                       decoder->totals.decisions <= decoder->frame_end.decisions;
            }
            is_sound = has_begun = begin_tick(decoder, code == CODE_FORCED_TICK, tick);
        } else if (code == CODE_SAME_YIELD) {
            is_sound = decoder->actor != NULL && add_yield(decoder, decoder->actor->site, 0, tick);
        } else {
            is_sound = (has_begun || tick->number == 0) && read_record(decoder, code, tick);
        }
        if (!is_sound) {
            return false;
        }
    }
    return has_begun && memcmp(&decoder->totals, &decoder->frame_end, sizeof decoder->totals) == 0;
}

void decoder_free(struct decoder *decoder)
{
    array_free(&decoder->strings);
    state_free(&decoder->state);
    ready_set_free(&decoder->ready_set);
    array_free(&decoder->postponed);
}
