#include "formats/results/page.h"
#include "formats/results/results.h"
#include "formats/show/diagram.h"
#include "formats/support/escape.h"
#include "formats/trace/describe.h"
#include "formats/trace/history_row.h"

#include <inttypes.h>

enum {
    FAILURES_MAX = 1000, /* of a test: as many as `run` saves traces for */
    FAILURES_LISTED = 5, /* the rest are folded away */
    NOTES_MAX = 20,
    PAGE_ROWS = 50,
};

struct html_page {
    struct text *out;
    struct text words; /* not yet escaped */
};

/* Writes the words between two pieces of markup, and empties them. */
static void put_words(struct html_page *page, const char *before, const char *after)
{
    text_append(page->out, before);
    escape_for_markup(page->out, text_string(&page->words));
    text_append(page->out, after);
    text_truncate(&page->words, 0);
}

static void put(struct html_page *page, const char *before, const char *text, const char *after)
{
    text_append(&page->words, text);
    put_words(page, before, after);
}

static void open_card(struct html_page *page, const struct test_result *test, enum verdict verdict,
                      bool is_open)
{
    const char *word = verdict_words[verdict];
    text_format(page->out, "<details class='card %s'%s><summary><span class='verdict'>%s</span> ",
                word, is_open ? " open" : "", word);
    put(page, "<b>", test->name, "</b> ");
    if (test->script != NULL) {
        put(page, "<code>", test->script, "</code> ");
    }
}

static void put_notes(struct html_page *page, const struct trace_summary *summary)
{
    for (size_t at = 0; at < summary->notes.count && at < NOTES_MAX; at++) {
        const struct trace_note *note = &summary->notes.items[at];
        text_format(&page->words, "%s%s%s  ", at == 0 ? "" : "\n", note->is_frame ? "in " : "",
                    note->text);
        describe_site(note->site, &page->words);
    }
    if (summary->notes.count > NOTES_MAX) {
        text_format(&page->words, "\nand %zu more in the trace", summary->notes.count - NOTES_MAX);
    }
    if (summary->notes.count > 0) {
        put_words(page, "<pre>", "</pre>\n");
    }
}

/* The operations that cannot be ordered, as bars. */
static void put_timeline(struct html_page *page, const struct trace_summary *summary)
{
    text_append(page->out, "<div class='timeline'>");
    for (size_t at = 0; at < summary->notes.count && at < NOTES_MAX; at++) {
        const struct trace_note *note = &summary->notes.items[at];
        struct history_row row;
        const bool is_row = history_row_parse(note->text, &row);
        text_append(page->out, "<div class='track'>");
        if (is_row) {
            text_format(page->out, "<i class='is-%s' style='left:%zu%%;right:%zu%%'></i>",
                        row.outcome, 100 * row.first / (row.columns - 1),
                        100 - 100 * row.last / (row.columns - 1));
        }
        text_append(&page->words, is_row ? row.label : note->text);
        describe_site_after("  ", note->site, &page->words);
        put_words(page, "</div><code>", "</code>\n");
    }
    text_append(page->out, "</div>\n");
}

static void put_trace(struct html_page *page, const char *path)
{
    SCOPED(trace_release) struct trace *trace = NULL;
    SCOPED(diagram_free) struct diagram diagram = {0};
    struct error error;
    if (trace_open(&trace, path, &error) && diagram_build(&diagram, trace, &error)) {
        const struct trace_summary *summary = trace_summary(trace);
        (summary->failure == FAILURE_HISTORY ? put_timeline : put_notes)(page, summary);
        put(page, "<p class='dim'>", diagram.window,
            ". A * marks a departure from the plain schedule.</p><div class='wide'>");
        diagram_write_svg(&diagram, page->out);
        text_append(page->out, "</div>");
    } else {
        put(page, "<p>No diagram: ", error.message, "</p>");
    }
}

static void put_failure(struct html_page *page, const struct test_result *test,
                        const struct failure *failure, bool is_open)
{
    const struct leaf_result *leaf = &test->leaves.items[failure->leaf];
    open_card(page, test, failure->verdict, is_open);
    results_describe_leaf(leaf, &page->words);
    put_words(page, "<code>", "</code> ");
    results_describe_cause(failure, &page->words);
    put_words(page, "<span class='dim'>", "</span></summary>\n");
    put(page, "<pre class='message'>", failure->message, "</pre>\n");
    if (leaf->choices.count > 0) {
        text_format(&page->words, "leaf %" PRIu64 ", ", leaf->id);
    }
    text_format(&page->words, "seed %" PRIu64 ", run %" PRIu64, failure->seed, failure->run);
    if (failure->trace != NULL) {
        text_append(&page->words, ", ");
        describe_count(failure->departure_count, "departure", &page->words);
    }
    if (failure->script != NULL) {
        text_format(&page->words, "; script %s", failure->script);
    }
    put_words(page, "<p class='dim'>", "</p>\n");
    results_describe_next_step(failure, &page->words);
    if (failure->trace == NULL) {
        put_words(page, "<p class='dim'>", "</p>\n");
    } else {
        put_words(page, "<pre class='command'>", "</pre>\n");
        put_trace(page, failure->trace);
    }
    text_append(page->out, "</details>\n");
}

static void put_failures(struct html_page *page, const struct test_result *test, bool is_first)
{
    const size_t count = test->failures.count;
    for (size_t at = 0; at < count && at < FAILURES_MAX; at++) {
        if (at == FAILURES_LISTED) {
            text_format(page->out, "<details><summary class='dim'>%zu more of ", count - at);
            put(page, "", test->name, "</summary>\n");
        }
        put_failure(page, test, &test->failures.items[at], is_first && at == 0);
    }
    if (count > FAILURES_MAX) {
        text_format(page->out, "<p>The other %zu are only in the table of leaves.</p>",
                    count - FAILURES_MAX);
    }
    text_append(page->out, count > FAILURES_LISTED ? "</details>\n" : "");
}

static void put_leaf(struct html_page *page, const struct leaf_result *leaf,
                     const struct tallies *axes, const char *detail)
{
    const char *word = verdict_words[leaf->verdict];
    text_format(page->out, "<tr><td>%" PRIu64 "<td class='%s'>%s", leaf->id, word, word);
    ARRAY_EACH (axis, &axes->all) {
        const char *value = "";
        ARRAY_EACH (choice, &leaf->choices) {
            value = strcmp(choice->axis, axis->label) == 0 ? choice->value : value;
        }
        put(page, "<td>", value, "");
    }
    text_format(page->out, "<td>%" PRIu64, leaf->runs);
    put(page, "<td>", detail == NULL ? "" : detail, "\n");
}

static void put_leaves(struct html_page *page, const struct test_result *test)
{
    static const char rest[] = "</tbody></table></div><script type='text/plain'>\n";
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(tallies_free) struct tallies axes = {0};
    const char **details =
        (const char **)pool_allocate(&pool, test->leaves.count * sizeof *details);
    for (size_t at = 0; at < test->leaves.count; at++) {
        details[at] = test->leaves.items[at].reason;
        ARRAY_EACH (choice, &test->leaves.items[at].choices) {
            tallies_add(&axes, choice->axis, 1, &pool);
        }
    }
    for (size_t at = test->failures.count; at-- > 0;) {
        details[test->failures.items[at].leaf] = test->failures.items[at].message;
    }
    text_append(page->out, "<div class='leaves'><nav hidden><input type='search' "
                           "aria-label='Filter' placeholder='Filter: words, or column=value'>"
                           "<button>Previous</button><button>Next</button>"
                           "<span class='place dim'></span></nav>"
                           "<div class='wide'><table><thead><tr><th>leaf<th>verdict");
    ARRAY_EACH (axis, &axes.all) {
        put(page, "<th>", axis->label, "");
    }
    text_append(page->out, "<th>runs<th>detail</thead><tbody>\n");
    size_t written = 0;
    for (size_t rank = 0; rank < VERDICT_COUNT; rank++) {
        for (size_t at = 0; at < test->leaves.count; at++) {
            if (test->leaves.items[at].verdict == verdicts_worst_first[rank]) {
                text_append(page->out, written++ == PAGE_ROWS ? rest : "");
                put_leaf(page, &test->leaves.items[at], &axes, details[at]);
            }
        }
    }
    if (written > PAGE_ROWS) {
        text_append(page->out,
                    "</script><noscript>The other rows need JavaScript.</noscript></div>");
    } else {
        text_format(page->out, "%s</script></div>", rest);
    }
}

static void put_test(struct html_page *page, const struct test_result *test)
{
    const bool has_axes = test->leaves.count > 0 && test->leaves.items[0].choices.count > 0;
    const bool has_reason = test->failures.count == 0 && test->message[0] != '\0';
    open_card(page, test, test->verdict, has_reason || (has_axes && test->verdict != VERDICT_PASS));
    results_describe_test(test, &page->words);
    put_words(page, "<span class='dim'>", "</span></summary>\n");
    if (has_reason) {
        put(page, "<pre class='message'>", test->message, "</pre>\n");
    }
    if (test->leaves.count > 0) {
        put_leaves(page, test);
    }
    text_append(page->out, "</details>\n");
}

static void put_head(struct html_page *page, const struct results *results)
{
    const char *word = verdict_words[results_verdict(results)];
    text_format(page->out,
                "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'>\n"
                "<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
                "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                "<title>%s: backtick report</title>\n<style>\n%s</style>\n"
                "<h1><span class='verdict %s'>%s</span> backtick report</h1>\n",
                word, page_style, word, word);
    results_describe(results, &page->words);
    put_words(page, "<p class='dim'>", "</p>\n");
    ARRAY_EACH (report, &results->programs) {
        if (report->doubt != NULL) {
            text_format(&page->words, "%s: %s", report_title(report), report->doubt);
            put_words(page,
                      "<p class='card inconclusive'><span class='verdict'>inconclusive</span> ",
                      "</p>\n");
        }
    }
}

void results_write_html(const struct results *results, struct text *out)
{
    struct html_page page = {.out = out};
    put_head(&page, results);
    bool is_first = true;
    ARRAY_EACH (report, &results->programs) {
        ARRAY_EACH (test, &report->tests) {
            if (test->failures.count > 0) {
                text_append(out, is_first ? "<h2>Failures</h2>\n" : "");
                put_failures(&page, test, is_first);
                is_first = false;
            }
        }
    }
    text_append(out, "<h2>Tests</h2>\n");
    ARRAY_EACH (report, &results->programs) {
        put(&page, "<h3>", report_title(report), "</h3>\n");
        for (size_t rank = 0; rank < VERDICT_COUNT; rank++) {
            ARRAY_EACH (test, &report->tests) {
                if (test->verdict == verdicts_worst_first[rank]) {
                    put_test(&page, test);
                }
            }
        }
    }
    text_format(out, "<script>\n%s</script>\n</html>\n", page_script);
    text_free(&page.words);
}
