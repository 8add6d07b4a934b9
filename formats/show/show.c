#include "formats/show/show.h"

bool show_ticks(struct trace *trace, show_visitor *visit, void *context, const struct lines *out,
                struct error *error)
{
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count && !out->failed; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        visit(trace, tick, context);
    }
    return true;
}

uint64_t show_listed_count(const struct trace_decision *decision)
{
    uint64_t count = decision->kind == DECISION_SCHEDULE ? decision->option_count : 0;
    for (size_t at = 0; at < decision->options_size; at += strlen(decision->options + at) + 1) {
        count++;
    }
    return count < RECORD_OPTIONS_LISTED ? count : RECORD_OPTIONS_LISTED;
}
