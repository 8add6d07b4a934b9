/* Labels are in a fixed-width font, so that their sizes are known here. */
#include "formats/show/diagram.h"
#include "formats/support/escape.h"

#include <inttypes.h>

enum {
    CHARACTER_WIDTH = 7,
    MARGIN = 150, /* for the tick and its time */
    LANES_WIDTH = 900,
    LANE_WIDTH_MIN = 130,
    TOP = 40,
    ROW_HEIGHT = 26,
};

struct canvas {
    struct text *out;
    int lane_width, width, label_width_max;
};

static int lane_x(const struct canvas *canvas, size_t lane)
{
    return MARGIN + (int)lane * canvas->lane_width + canvas->lane_width / 2;
}

static int label_width(const char *label)
{
    int width = 2 * CHARACTER_WIDTH;
    for (const char *at = label; *at != '\0'; at++) {
        width += (*at & 0xc0) == 0x80 ? 0 : CHARACTER_WIDTH;
    }
    return width;
}

/* Centred on `x`, as far as the edges allow, and squeezed if it is too wide. */
static void draw_label(const struct canvas *canvas, int x, int y, const char *label, bool is_boxed)
{
    const int width = label_width(label);
    const int half = (width < canvas->label_width_max ? width : canvas->label_width_max) / 2;
    x = x + half > canvas->width - 2 ? canvas->width - 2 - half : x;
    x = x - half < MARGIN ? MARGIN + half : x;
    if (is_boxed) {
        text_format(canvas->out, "<rect x='%d' y='%d' width='%d' height='20' rx='4'/>", x - half,
                    y - 14, 2 * half);
    }
    text_format(canvas->out, "<text x='%d' y='%d'", x, y);
    if (width > canvas->label_width_max) {
        text_format(canvas->out, " textLength='%d' lengthAdjust='spacingAndGlyphs'", 2 * half - 8);
    }
    text_append(canvas->out, ">");
    escape_for_markup(canvas->out, label);
    text_append(canvas->out, "</text>");
}

static void draw_arrow(const struct canvas *canvas, const struct diagram_row *row, int y)
{
    const int to = lane_x(canvas, row->to);
    const int from = row->from == row->to ? to + 40 : lane_x(canvas, row->from);
    const int back = from < to ? -8 : 8;
    text_format(canvas->out, "<path class='shaft' d='M%d %dH%d'/>", from, y + 5, to);
    if (row->kind == DIAGRAM_LOSS) {
        text_format(canvas->out, "<path d='M%d %dl10 10m0 -10l-10 10'/>", to - 5, y);
    } else {
        text_format(canvas->out, "<path d='M%d %dl%d 4l%d 4'/>", to + back, y + 1, -back, back);
    }
    draw_label(canvas, (from + to) / 2, y - 1, row->text, false);
}

static void draw_row(const struct canvas *canvas, const struct diagram_row *row, bool starts_tick,
                     int y)
{
    static const char *const classes[DIAGRAM_KIND_COUNT] = {
        "note", "departure", "fault", "delivery", "loss", "flight", "wake"};
    if (starts_tick) {
        text_format(canvas->out,
                    "<g class='when'><text x='52' y='%d'>%" PRIu64 "</text><text x='%d' y='%d'>", y,
                    row->tick, MARGIN - 10, y);
        text_append_time(canvas->out, row->time_ns);
        text_append(canvas->out, "</text></g>");
    }
    text_format(canvas->out, "<g class='%s'>", classes[row->kind]);
    if (row->kind < DIAGRAM_DELIVERY) {
        draw_label(canvas, lane_x(canvas, row->to), y, row->text, true);
    } else {
        draw_arrow(canvas, row, y);
    }
    text_append(canvas->out, "</g>\n");
}

void diagram_write_svg(const struct diagram *diagram, struct text *out)
{
    const int lanes = (int)diagram->lanes.count;
    const int share = LANES_WIDTH / lanes;
    struct canvas canvas = {out, .lane_width = share > LANE_WIDTH_MIN ? share : LANE_WIDTH_MIN};
    canvas.width = MARGIN + lanes * canvas.lane_width;
    const int bottom = TOP + ((int)diagram->rows.count + 1) * ROW_HEIGHT;
    text_format(out,
                "<svg role='img' aria-label='Sequence diagram' viewBox='0 0 %d %d'>"
                "<g class='when'><text x='52' y='22'>tick</text>"
                "<text x='%d' y='22'>time</text></g>\n",
                canvas.width, bottom + ROW_HEIGHT + 12, MARGIN - 10);
    canvas.label_width_max = canvas.lane_width - 4;
    for (size_t lane = 0; lane < diagram->lanes.count; lane++) {
        const int x = lane_x(&canvas, lane);
        text_format(out, "<g class='lane'><path d='M%d 22V%d'/>", x, bottom - 12);
        draw_label(&canvas, x, 22, diagram->lanes.items[lane], true);
        draw_label(&canvas, x, bottom - 6, diagram->lanes.items[lane], true);
        text_append(out, "</g>\n");
    }
    canvas.label_width_max = canvas.width - MARGIN - 4;
    int y = TOP + 16;
    ARRAY_EACH (row, &diagram->rows) {
        draw_row(&canvas, row, row == diagram->rows.items || row[-1].tick != row->tick, y);
        y += ROW_HEIGHT;
    }
    text_append(out, "<g class='fault'>");
    draw_label(&canvas, (MARGIN + canvas.width) / 2, bottom + ROW_HEIGHT, diagram->verdict, true);
    text_append(out, "</g></svg>\n");
}
