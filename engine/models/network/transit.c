#include "engine/models/network/transit.h"

#include "engine/base/hash.h"
#include "engine/base/text.h"
#include "engine/core/clock.h"
#include "engine/core/decide.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/models/network/link.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/option.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"

#include <inttypes.h>
#include <sys/param.h>

static bool goes_by_number(void)
{
    return (job.flags & JOB_NUMBERS_DELAYS) != 0;
}

void transit_begin(struct message *message)
{
    struct route *route = message->route;
    const uint64_t lineage = task_respond(task_of(scheduler_current()));
    message->lineage = lineage != 0 ? lineage : route->name->key + ++route->unprompted;
}

/* When a message that is sent now lands, if its link's settings give it that delay. */
static bt_time due_after(const struct link *link, bt_time delay)
{
    return clock_after(delay + MIN(link_slowness(link), BT_FOREVER - delay));
}

/* `*delay_name` keeps the point's name, which is made only if there is anything to decide. */
static bt_time draw(const struct message *message, struct name *name, struct name **delay_name)
{
    const struct route *route = message->route;
    const struct link_settings *settings = link_settings(route->link);
    if (settings->latency_max == settings->latency_min) {
        return due_after(route->link, settings->latency_min);
    }
    *delay_name = *delay_name != NULL ? *delay_name : name_around("", name, " delay");
    return due_after(route->link, decide_delay(*delay_name, route->sent,
                                               goes_by_number() ? route->sent : message->lineage,
                                               settings->latency_min, settings->latency_max));
}

bt_time transit_draw(struct message *message)
{
    return draw(message, message->route->name, &message->route->delay_name);
}

/* At the same time as `ahead`, which of the two lands first would be one more decision. */
static bt_time just_behind(const struct link *link, bt_time ahead)
{
    const bt_time room = due_after(link, link_settings(link)->latency_max) - ahead;
    return ahead + MAX(0, MIN(room, BT_US(1)));
}

bt_time transit_draw_copy(struct message *copy, const struct message *original, struct name *name)
{
    struct name *delay_name = NULL;
    copy->lineage = hash_at(original->lineage, 0);
    copy->is_copy = !goes_by_number();
    const bt_time due = draw(copy, name, &delay_name);
    return goes_by_number() ? due : MAX(due, just_behind(copy->route->link, original->due));
}

/* The message that would be passed. */
struct rival {
    const char *label, *suffix;
    uint64_t number;
};

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    const struct rival *rival = point->context;
    text_format(operand, "%s%s#%" PRIu64, rival->label, rival->suffix, rival->number);
    return option == 0 ? OPTION_FOLLOWS : OPTION_OVERTAKES;
}

/* The delay is the sample already. */
static uint64_t sample(const struct point *point, uint64_t bits)
{
    (void)point;
    (void)bits;
    return 1;
}

static bool decide_to_pass(const struct route *route, struct rival rival)
{
    return decide(&(struct point){.kind = DECISION_FAULT,
                                  .flags = DECISION_OF_OVERTAKING,
                                  .option_count = 2,
                                  .name = route->name,
                                  .site = run.site,
                                  .occurrence = route->sent,
                                  .describe = describe,
                                  .sample = sample,
                                  .context = &rival}) == 1;
}

bool transit_overtakes(const struct message *message, bt_time *due)
{
    const struct route *route = message->route;
    struct link *link = route->link;
    const struct message *copy = link->hindmost_copy;
    bool passes_copy = false;
    if (*due < link->hindmost.due) {
        const struct rival rival = {link->hindmost.route->mailbox->label, "",
                                    link->hindmost.number};
        /* Behind an injected delay, or on a link that has been made quicker, it has no choice. */
        if (link->hindmost.due > due_after(link, link_settings(link)->latency_max)) {
            EMIT_NOTE("%s#%" PRIu64 " overtakes %s#%" PRIu64, route->mailbox->label, route->sent,
                      rival.label, rival.number);
            return true;
        }
        if (decide_to_pass(route, rival)) {
            return true;
        }
        *due = just_behind(link, link->hindmost.due);
    } else if (copy != NULL && *due < copy->due) {
        passes_copy = decide_to_pass(route, (struct rival){copy->route->mailbox->label, COPY_SUFFIX,
                                                           copy->actor.occurrence});
    }
    link->hindmost.route = route;
    link->hindmost.number = route->sent;
    link->hindmost.due = *due;
    return passes_copy;
}
