#include "tests/support/cluster_story.h"

#include <inttypes.h>
#include <stdio.h>

static const char source[] = "static void lead(void)\n{\n\tsend_ping();\n}\n"
                             "static void follow(void)\n{\n\treceive_ping();\n}\n"
                             "static void body(void)\n{\n\tcheck_acks();\n}\n";

/* Ids of strings. */
struct cast {
    uint64_t nodes[4], mains[4], links[4]; /* 0 is the test */
    uint64_t send_site, receive_site, acked;
};

static void step(struct story *story, uint64_t name, uint64_t node, uint64_t occurrence,
                 uint64_t ticks_back)
{
    story_add(story,
              (struct record){RECORD_READY, .ready = {name, node, occurrence, 1, ticks_back}},
              NULL);
    story_tick(story, 0);
}

static void happen(struct story *story, enum event_kind kind, uint64_t site, uint64_t peer,
                   uint64_t ticks_back, const char *words, uint64_t round)
{
    char text[64];
    snprintf(text, sizeof text, "%s %" PRIu64, words, round);
    story_add(story, (struct record){RECORD_EVENT, .event = {site, peer, kind, ticks_back}}, text);
}

static void write_round(struct story *story, const struct cast *cast, uint64_t round, bool is_lost)
{
    const size_t peer = 2 + round % 2;
    step(story, cast->mains[1], cast->nodes[1], round + 1, round == 0 ? 0 : 2);
    happen(story, EVENT_SEND, cast->send_site, cast->nodes[peer], 0, "send ping", round);
    story_add(story, (struct record){RECORD_CLOCK, .clock = {1000000}}, NULL);

    step(story, cast->links[peer], cast->nodes[peer], round / 2 + 1, 0);
    if (is_lost) {
        story_decide(story, DECISION_FAULT, peer == 2 ? "n1->n2 ping" : "n1->n3 ping",
                     round / 2 + 1, 1, "deliver|drop|duplicate");
    }
    happen(story, is_lost ? EVENT_DROP : EVENT_DELIVER, 0, cast->nodes[1], 1,
           is_lost ? "lose ping" : "deliver ping", round);

    step(story, cast->mains[peer], cast->nodes[peer], round / 2 + 1, 0);
    if (is_lost) {
        story_log(story, "timed out");
        return;
    }
    happen(story, EVENT_RECEIVE, cast->receive_site, cast->nodes[1], 2, "receive ping", round);
    happen(story, EVENT_LOG, cast->receive_site, 0, 0, "got ping", round);
    char count[32];
    snprintf(count, sizeof count, "%" PRIu64, round + 1);
    story_add(story, (struct record){RECORD_STATE, .state = {cast->acked, SECTION_WATCH, 0, 1}},
              count);
}

static struct cast name_cast(struct story *story)
{
    static const char *const names[4][3] = {{"test", "test", NULL},
                                            {"n1", "n1/main", NULL},
                                            {"n2", "n2/main", "n1->n2 ping"},
                                            {"n3", "n3/main", "n1->n3 ping"}};
    struct cast cast;
    for (size_t at = 0; at < ARRAY_LENGTH(names); at++) {
        cast.nodes[at] = story_string(story, names[at][0]);
        cast.mains[at] = story_string(story, names[at][1]);
        cast.links[at] = story_string(story, names[at][2]);
    }
    cast.send_site = story_string(story, "/src/ping.c:3");
    cast.receive_site = story_string(story, "/src/ping.c:7");
    cast.acked = story_string(story, "acked");
    return cast;
}

void cluster_story_write(const char *path, uint64_t rounds, uint64_t lost_round)
{
    struct story story = story_begin(path);
    trace_writer_add_source(story.writer, "/src/ping.c", source, sizeof source - 1);
    const struct cast cast = name_cast(&story);
    step(&story, cast.mains[0], cast.nodes[0], 1, 0);
    story_watch(&story, "acked", "0");
    story_watch(&story, "term", "1");
    for (uint64_t round = 0; round < rounds; round++) {
        write_round(&story, &cast, round, round == lost_round);
    }
    step(&story, cast.mains[0], cast.nodes[0], 2, 3 * rounds);
    story_add(&story, (struct record){RECORD_EVENT, .event = {0, cast.nodes[3], EVENT_CRASH, 0}},
              "crash n3");
    story_add(&story, (struct record){RECORD_STATE, .state = {cast.nodes[3], SECTION_NODE, 0, 1}},
              "down");
    step(&story, cast.mains[0], cast.nodes[0], 3, 0);
    if (lost_round < rounds) {
        const uint64_t site = story_string(&story, "/src/ping.c:11");
        story_add(&story, (struct record){RECORD_NOTE, .note = {site, 1}}, "check_acks");
    }
    story_end(&story, lost_round < rounds ? "a ping was never acknowledged" : NULL);
}
