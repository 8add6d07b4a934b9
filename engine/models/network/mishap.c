#include "engine/models/network/mishap.h"

#include "engine/base/duration.h"
#include "engine/core/injection.h"
#include "engine/core/scratch.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/option.h"
#include "engine/protocol/words.h"

#include <string.h>

static bool read_delay(const char *operand, struct mishap *mishap)
{
    const char *order = strstr(operand, OPTION_OUT_OF_ORDER);
    const size_t size = order == NULL ? strlen(operand) : (size_t)(order - operand);
    mishap->delays = true;
    mishap->leaves_order = order != NULL;
    return (order == NULL || strcmp(order, OPTION_OUT_OF_ORDER) == 0) &&
           duration_parse(scratch_format("%.*s", (int)size, operand), &mishap->delay);
}

struct mishap mishap_decide(const struct route *route, bool is_in_stream)
{
    struct mishap mishap = {0};
    size_t position = 0;
    for (const char *fault;
         (fault = injection_next(route->name, route->sent, &position)) != NULL;) {
        const struct decision_option option = option_parse(fault);
        if (option.verb == OPTION_DROP && !option_has_operand(option)) {
            mishap.drops = true;
        } else if (option.verb == OPTION_DUPLICATE && !option_has_operand(option)) {
            mishap.duplicates = true;
        } else if (option.verb != OPTION_DELAY || !read_delay(option.operand, &mishap)) {
            run_error(INJECTION_REFUSAL "'%s': a message takes drop, duplicate and delay TIME",
                      fault);
        }
        if (is_in_stream && (mishap.drops || mishap.duplicates || mishap.leaves_order)) {
            run_error(INJECTION_REFUSAL
                      "'%s': TCP hides that from the program, so a segment can only "
                      "be delayed, with all that follow it",
                      fault);
        }
    }
    return mishap;
}
