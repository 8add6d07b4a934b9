#include "engine/kernel/sockets/short_read.h"

#include "engine/base/hash.h"
#include "engine/base/text.h"
#include "engine/core/decide.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/kernel/sockets/connection.h"
#include "engine/models/disk/disk.h"
#include "engine/protocol/option.h"
#include "engine/protocol/words.h"
#include "engine/search/swarm.h"

#include <sys/param.h>

enum {
    /* Enough to break code that tries a second time, and few enough that an exhaustive search has
     * at most 13 ways to read any message. */
    SHORT_READS_IN_A_ROW = 2,
    OPTIONS_MAX = 4
};

struct sizes {
    size_t of[OPTIONS_MAX];
    const char *words[OPTIONS_MAX];
    uint64_t count;
};

static void offer(struct sizes *sizes, const char *word, size_t size, size_t least)
{
    for (uint64_t at = 0; at < sizes->count; at++) {
        if (sizes->of[at] == size) {
            return;
        }
    }
    if (size >= least) {
        sizes->of[sizes->count] = size;
        sizes->words[sizes->count++] = word;
    }
}

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    text_append(operand, ((const struct sizes *)point->context)->words[option]);
    return OPTION_READ;
}

static enum rate rate_of(const struct point *point, uint64_t option)
{
    (void)point;
    (void)option;
    return RATE_SHORT_READ;
}

static uint64_t sample(const struct point *point, uint64_t bits)
{
    static const struct swarm_rate swarm = {"short read", .one_in_min = 2, .one_in_max = 64,
                                            .quiet_percent = 25};
    /* To draw it costs as much as the rest of a read. */
    static double chance = -1;
    static uint64_t drawn_for;
    if (chance < 0 || drawn_for != run.search_seed) {
        drawn_for = run.search_seed;
        chance = job.rates.is_set[RATE_SHORT_READ] ? job.rates.of[RATE_SHORT_READ]
                                                   : swarm_draw(&swarm, 0);
    }
    return swarm_fires(chance, bits) ? 1 + hash_below(hash_mix(bits), point->option_count - 1) : 0;
}

/* By the server's port, since a client's depends on how many came before it. */
static struct name *name_of(struct side *side)
{
    if (side->read_name == NULL) {
        const uint16_t port = (side->is_server ? side : side->other)->endpoint.port;
        side->read_name = name_on(
            side->node, scratch_format("read %s tcp:%u", side->is_server ? "on" : "from", port));
    }
    return side->read_name;
}

size_t short_read_decide(struct side *side, size_t least, size_t most)
{
    least = MAX(least, side->promised);
    if (least >= most || side->short_reads == SHORT_READS_IN_A_ROW) {
        side->short_reads = 0;
        return most;
    }
    struct sizes sizes = {{most}, {"all"}, 1};
    offer(&sizes, "one byte", 1, least);
    offer(&sizes, "half", most / 2, least);
    offer(&sizes, "all but one", most - 1, least);
    struct name *name = name_of(side);
    const uint64_t option = decide(&(struct point){.kind = DECISION_FAULT,
                                                   .option_count = sizes.count,
                                                   .name = name,
                                                   .site = disk_site(),
                                                   .occurrence = ++name->decisions,
                                                   .describe = describe,
                                                   .sample = sample,
                                                   .rate_of = rate_of,
                                                   .context = &sizes});
    side->short_reads = option == 0 ? 0 : side->short_reads + 1;
    return sizes.of[option];
}
