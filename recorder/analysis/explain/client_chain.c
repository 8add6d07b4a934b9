#include "recorder/analysis/explain/client_chain.h"

#include "recorder/analysis/explain/deeds.h"
#include "recorder/analysis/explain/noted_servers.h"
#include "recorder/analysis/explain/plain_words.h"
#include "recorder/support/amount.h"

enum {
    /* This many lines are told on either side of a fault, and before the end. */
    LINES_NEAR = 3,
    FAULTS_TOLD = 6,
};

struct teller {
    struct chain *chain;
    struct pool *pool;
    struct map servers;
    /* The latest lines that have not been told, oldest first. Their text is the teller's own. */
    struct {
        uint64_t tick;
        struct text text;
    } held[LINES_NEAR];
    size_t held_count;
    size_t owed; /* lines that are still near the last fault */
    bool has_lines;
};

static void add_link(struct teller *teller, uint64_t tick, struct text *text)
{
    array_push(&teller->chain->links, (struct chain_link){tick, pool_take(teller->pool, text)});
}

static void tell_held(struct teller *teller)
{
    for (size_t at = 0; at < teller->held_count; at++) {
        add_link(teller, teller->held[at].tick, &teller->held[at].text);
    }
    teller->held_count = 0;
}

static void add_fault(struct teller *teller, uint64_t tick, struct text *text)
{
    tell_held(teller);
    add_link(teller, tick, text);
    teller->owed = LINES_NEAR;
}

static void add_line(struct teller *teller, const struct trace_tick *tick, struct trace_event event)
{
    struct text text = {0};
    event.site = (struct site){0};
    text_format(&text, "%s ", tick->actor.node);
    deeds_tell_event(&event, &text);
    teller->has_lines = true;
    if (teller->owed > 0) {
        teller->owed--;
        add_link(teller, tick->number, &text);
        return;
    }
    if (teller->held_count == LINES_NEAR) {
        text_free(&teller->held[0].text);
        memmove(teller->held, teller->held + 1, --teller->held_count * sizeof *teller->held);
    }
    teller->held[teller->held_count].tick = tick->number;
    teller->held[teller->held_count++].text = text;
}

/* A server prints before it is ready too, so they are all found first. */
static void find_servers(struct teller *teller, struct trace *trace)
{
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL) {
            return;
        }
        noted_servers_read(&teller->servers, tick);
    }
}

static void read_events(struct teller *teller, const struct trace_tick *tick)
{
    const bool is_client = !noted_servers_have(&teller->servers, tick->actor.node);
    ARRAY_EACH (event, &tick->events) {
        const bool is_said =
            event->kind == EVENT_LOG || event->kind == EVENT_STDOUT || event->kind == EVENT_STDERR;
        if (noted_as(event, "", NOTE_HEAL_ALL)) {
            struct text text = {0};
            text_append(&text, "the faults end, and all is healed");
            add_fault(teller, tick->number, &text);
        } else if (is_said && is_client && event->text_size > 0 && event->text[0] != '\n') {
            add_line(teller, tick, *event);
        }
    }
}

void client_chain_find(struct chain *chain, struct trace *trace, const decision_array *needed,
                       struct pool *pool)
{
    struct teller teller = {chain, .pool = pool};
    find_servers(&teller, trace);
    size_t next = left_of(needed->count, FAULTS_TOLD);
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL) {
            break;
        }
        read_events(&teller, tick);
        const uint64_t end =
            tick->decisions.count == 0 ? 0 : array_last(&tick->decisions).index + 1;
        /* The rest of a tick's departures are the details of its first, as a partition's sides. */
        if (next < needed->count && needed->items[next] < end) {
            struct text text = {0};
            plain_words_tell(trace, needed->items[next], &text);
            add_fault(&teller, number, &text);
        }
        while (next < needed->count && needed->items[next] < end) {
            next++;
        }
    }
    tell_held(&teller);
    /* The faults alone have been told already. */
    chain->links.count = teller.has_lines ? chain->links.count : 0;
    map_free(&teller.servers);
}
