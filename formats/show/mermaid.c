/* `show --format mermaid` */
#include "formats/show/diagram.h"
#include "formats/show/show.h"

#include <inttypes.h>

/* Mermaid gives a meaning to comments, directives, tags, formulas, \n, "wrap:" and "style...:#"
 * even inside a label, and marks its own entities with the ligature fl and the pilcrow. */
static void end_with_label(struct lines *out, const char *label)
{
    for (const char *at = label; *at != '\0'; at++) {
        const bool is_plain_colon = at[0] == ':' && at[1] == ' ' && at != label && at[-1] != 'p';
        if (strncmp(at, "\xef\xac\x82", 3) == 0) {
            text_append(&out->line, "#64258;");
            at += 2;
        } else if (strncmp(at, "\xc2\xb6", 2) == 0) {
            text_append(&out->line, "#182;");
            at++;
        } else if ((strchr("#;%<>&$`\"@:", *at) != NULL && !is_plain_colon) ||
                   strncmp(at, "\\n", 2) == 0) {
            text_format(&out->line, "#%d;", *at);
        } else {
            text_append_bytes(&out->line, at, 1);
        }
    }
    if (label[strspn(label, " ")] == '\0') {
        text_append(&out->line, "#32;");
    }
    lines_end_unescaped(out);
}

static void show_banner(const struct diagram *diagram, const char *label, struct lines *out)
{
    text_format(&out->line, "    Note over L0,L%zu: ", diagram->lanes.count - 1);
    end_with_label(out, label);
}

bool show_mermaid(struct trace *trace, struct lines *out, struct error *error)
{
    static const char *const arrows[DIAGRAM_KIND_COUNT] = {[DIAGRAM_DELIVERY] = "->>",
                                                           [DIAGRAM_LOSS] = "-x",
                                                           [DIAGRAM_IN_FLIGHT] = "--)",
                                                           [DIAGRAM_WAKE] = "-->>"};
    struct diagram diagram;
    if (!diagram_build(&diagram, trace, error)) {
        diagram_free(&diagram);
        return false;
    }
    text_append(&out->line, "sequenceDiagram\n    title ");
    end_with_label(out, diagram.title);
    for (size_t lane = 0; lane < diagram.lanes.count; lane++) {
        text_format(&out->line, "    participant L%zu as ", lane);
        end_with_label(out, diagram.lanes.items[lane]);
    }
    show_banner(&diagram, diagram.window, out);
    ARRAY_EACH (row, &diagram.rows) {
        if (arrows[row->kind] == NULL) {
            text_format(&out->line, "    Note over L%zu", row->to);
        } else {
            text_format(&out->line, "    L%zu%sL%zu", row->from, arrows[row->kind], row->to);
        }
        text_format(&out->line, ": [%" PRIu64 "] ", row->tick);
        end_with_label(out, row->text);
    }
    show_banner(&diagram, diagram.verdict, out);
    diagram_free(&diagram);
    return true;
}
