#include "tests/support/story.h"

#include "tests/support/shell.h"

#include <fcntl.h>
#include <unistd.h>

struct story story_begin(const char *path)
{
    shell_enter();
    struct choice choice = {"retries", "1"};
    const struct trace_header header = {
        "/programs/story", "c0ffee",
        .scenario = {
            .test = "story", .seed = 42, .choices = {&choice, 1, 1}, .limits = limits_standard()}};
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    cr_assert_geq(descriptor, 0);
    return (struct story){trace_writer_open(descriptor, path, &header), descriptor, 0};
}

void story_add(struct story *story, struct record record, const char *text)
{
    if (text != NULL) {
        record.text = text;
        record.text_size = strlen(text);
    }
    /* Criterion reports even the assertions that hold, which is too slow for every record. */
    if (!trace_writer_add(story->writer, &record)) {
        struct error error;
        trace_writer_close(story->writer, &error);
        cr_assert_fail("%s", error.message);
    }
}

uint64_t story_string(struct story *story, const char *text)
{
    if (text == NULL) {
        return 0;
    }
    story_add(story, (struct record){.type = RECORD_STRING}, text);
    return ++story->string_count;
}

static void add_ready(struct story *story, const char *name, uint64_t occurrence, bool front)
{
    struct record record = {RECORD_READY, .ready = {.occurrence = occurrence, .front = front}};
    record.ready.name = story_string(story, name);
    record.ready.node = story_string(story, "test");
    story_add(story, record, NULL);
}

void story_ready(struct story *story, const char *name, uint64_t occurrence)
{
    add_ready(story, name, occurrence, false);
}

void story_tick(struct story *story, uint64_t pick)
{
    story_add(story, (struct record){RECORD_TICK, .tick = {pick, 0}}, NULL);
}

void story_step(struct story *story, const char *name, uint64_t occurrence)
{
    add_ready(story, name, occurrence, true);
    story_tick(story, 0);
}

void story_yield(struct story *story, const char *site)
{
    story_add(story, (struct record){RECORD_YIELD, .yield = {story_string(story, site), 0}}, NULL);
}

void story_decide(struct story *story, enum decision_kind kind, const char *point,
                  uint64_t occurrence, uint64_t pick, const char *options)
{
    struct record record = {RECORD_DECISION,
                            .decision = {.kind = kind, .occurrence = occurrence, .pick = pick}};
    record.decision.point = story_string(story, point);
    record.decision.site = story_string(story, "/src/story.c:7");
    struct text text = {0};
    struct text listed = {0};
    for (const char *option = options; option != NULL; record.decision.option_count++) {
        const size_t size = strcspn(option, "|");
        if (record.decision.option_count == pick) {
            text_append_bytes(&text, option, size);
        }
        text_append_bytes(&listed, "", 1);
        text_append_bytes(&listed, option, size);
        option = option[size] == '\0' ? NULL : option + size + 1;
    }
    text_append_bytes(&text, listed.bytes, listed.size + 1);
    record.text = text.bytes;
    record.text_size = text.size;
    story_add(story, record, NULL);
    text_free(&text);
    text_free(&listed);
}

void story_watch(struct story *story, const char *name, const char *value)
{
    const struct record record = {RECORD_STATE,
                                  .state = {story_string(story, name), SECTION_WATCH, 0, 1}};
    story_add(story, record, value);
}

void story_log(struct story *story, const char *text)
{
    story_add(story, (struct record){RECORD_EVENT, .event = {.kind = EVENT_LOG}}, text);
}

void story_end(struct story *story, const char *failure)
{
    struct record record = {RECORD_END, .end = {.verdict = VERDICT_PASS}};
    if (failure != NULL) {
        record.end.site = story_string(story, "/src/story.c:99");
        record.end.verdict = VERDICT_FAIL;
        record.end.failure = FAILURE_CHECK;
    }
    story_add(story, record, failure);
    struct error error;
    cr_assert(trace_writer_close(story->writer, &error), "%s", error.message);
    close(story->descriptor);
}

struct trace *story_open(const char *path)
{
    struct trace *trace = NULL;
    struct error error;
    cr_assert(trace_open(&trace, path, &error), "%s", error.message);
    return trace;
}
