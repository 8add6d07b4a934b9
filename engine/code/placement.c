#include "engine/code/placement.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/code/functions.h"
#include "engine/code/stops.h"
#include "engine/core/decide.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/kernel/preempt.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/region.h"
#include "engine/protocol/act.h"
#include "engine/protocol/option.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"
#include "engine/search/swarm.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The options of the point "breakpoints", which is decided again after each PLACE_PINNED. */
enum {
    PLACE_NO_MORE,
    PLACE_PINNED,
    PLACE_FIRST_SAMPLE,
    SAMPLE_COUNT = 1 << 16
};

/* A pin has to fit in one pick, as these parts of it from the highest to the lowest. */
enum {
    FUNCTION_BITS = 26,
    ORDINAL_BITS = 12,
    THREAD_BITS = 12,
    PASS_BITS = 13,
};

/* Of the few sizes that were tried, these found the most failures a second in
 * docs/examples/sqlite_wal_reset.c. */
enum {
    SMALL_MODULE_PAGES = 2,
    SAMPLED_PAGES = 16, /* of a module, or one in this many if that is more */
};

enum setting {
    SETTING_STOPS,
    SETTING_PASSES,
    SETTING_HOOKED,
    SETTING_GOES_DEEP,
};

static PERSISTENT struct {
    uint64_t input_serial;
    ARRAY(uint64_t) packed;
} job_pins;

static RARELY_WRITTEN struct {
    uint64_t sample; /* a hash, or 0 for none */
    /* How many pins there are, by packed pin, by its stop and by its function. */
    struct map passes, stops, functions;
} placed;

static uint64_t append_bits(uint64_t high, uint64_t low, unsigned bits)
{
    return high << bits | (low & ((UINT64_C(1) << bits) - 1));
}

static uint64_t pack_function(uint32_t function_key)
{
    return append_bits(0, function_key, FUNCTION_BITS);
}

static uint64_t pack_stop(uint32_t function_key, size_t ordinal)
{
    return append_bits(pack_function(function_key), ordinal, ORDINAL_BITS);
}

static uint64_t pack_pin(uint32_t function_key, size_t ordinal, uint64_t thread_key, uint64_t pass)
{
    return append_bits(append_bits(pack_stop(function_key, ordinal), thread_key, THREAD_BITS), pass,
                       PASS_BITS);
}

static void read_pin(const char *name, uint64_t pass)
{
    const char *words = strstr(name, ACT_STOP_WORDS);
    char *rest = NULL;
    const size_t ordinal = words == NULL ? 0 : strtoul(words + strlen(ACT_STOP_WORDS), &rest, 10);
    if (ordinal == 0 || pass > PLACEMENT_PASSES_MAX ||
        strncmp(rest, PLACEMENT_FUNCTION_WORDS, strlen(PLACEMENT_FUNCTION_WORDS)) != 0) {
        return;
    }
    SCOPED(text_free) struct text thread = {0};
    text_append_bytes(&thread, name, (size_t)(words - name));
    array_push(&job_pins.packed,
               pack_pin(stops_key_of_name(rest + strlen(PLACEMENT_FUNCTION_WORDS)), ordinal,
                        name_key(text_string(&thread)), pass));
}

static void read_pins(void)
{
    if (job_pins.input_serial != job_input_serial()) {
        job_pins.input_serial = job_input_serial();
        job_pins.packed.count = 0;
        struct record record;
        for (size_t position = 0; job_read(&position, RECORD_PIN, &record);) {
            read_pin(record.text, record.pin.occurrence);
        }
    }
}

static enum option_verb describe_choice(const struct point *point, uint64_t option,
                                        struct text *operand)
{
    (void)point;
    if (option == PLACE_PINNED) {
        text_append(operand, "one for a pin");
    } else if (option != PLACE_NO_MORE) {
        text_format(operand, "sample %" PRIu64, option - PLACE_FIRST_SAMPLE);
    }
    return option == PLACE_NO_MORE ? OPTION_NONE : OPTION_PLACE;
}

static enum option_verb describe_pin(const struct point *point, uint64_t option,
                                     struct text *operand)
{
    (void)point;
    text_format(operand, "%" PRIx64, option);
    return OPTION_PLACE;
}

/* The shares of a fuzz's runs that have a sample. Such a run takes ten times as long as a tiny one,
 * and the less code there is without hooks, the fewer samples cover it. */
static const double least_share = 1.0 / 64, small_share = 1.0 / 16, full_share = 1.0 / 4;

static double usual_share(const struct space *space)
{
    const bool has_hooks = preempt_race_points() != RACE_POINTS_NOWHERE;
    size_t pages = 0;
    for (size_t at = has_hooks; at < space->modules.count; at++) {
        struct elf_file *elf = space->modules.items[at].elf;
        pages +=
            stops_may_be_in(elf) && !stops_are_incidental(elf) ? functions_count_pages(elf) : 0;
    }
    return pages == 0 ? least_share : pages < SAMPLED_PAGES ? small_share : full_share;
}

static bool is_in_share(uint64_t search_seed, double share)
{
    return swarm_fires(share, hash_at(~search_seed, RATE_BREAKPOINT));
}

bool placement_favours(uint64_t search_seed)
{
    return is_in_share(search_seed, least_share);
}

static uint64_t sample_choice(const struct point *point, uint64_t bits)
{
    const uint64_t seed = run.search_seed;
    const bool has_sample =
        job.rates.is_set[RATE_BREAKPOINT]
            ? is_in_share(seed, job.rates.of[RATE_BREAKPOINT])
            : is_in_share(seed, full_share) && is_in_share(seed, usual_share(point->context));
    return has_sample ? PLACE_FIRST_SAMPLE + hash_below(bits, SAMPLE_COUNT) : PLACE_NO_MORE;
}

static enum rate rate_of(const struct point *point, uint64_t option)
{
    (void)point, (void)option;
    return RATE_BREAKPOINT;
}

static void count_in(struct map *counts, uint64_t key)
{
    map_put(counts, key, MAP_NUMBER(map_get(counts, key).number + 1));
}

/* A replay has no pins, and its picks overrule the answer. */
static void decide_pin(uint64_t occurrence)
{
    const uint64_t packed = decide(&(struct point){
        DECISION_FAULT, DECISION_IS_IMPLIED | DECISION_IS_SAMPLED, UINT64_C(1) << 63,
        name_get("pinned breakpoint"), .occurrence = occurrence, .is_answered = true,
        .answer = occurrence <= job_pins.packed.count ? job_pins.packed.items[occurrence - 1] : 0,
        .describe = describe_pin});
    count_in(&placed.passes, packed);
    count_in(&placed.stops, packed >> (THREAD_BITS + PASS_BITS));
    count_in(&placed.functions, packed >> (ORDINAL_BITS + THREAD_BITS + PASS_BITS));
}

bool placement_decide(const struct space *space)
{
    read_pins();
    struct point point = {DECISION_FAULT,
                          DECISION_IS_IMPLIED | DECISION_IS_SAMPLED,
                          PLACE_FIRST_SAMPLE + SAMPLE_COUNT,
                          name_get("breakpoints"),
                          .answer = PLACE_PINNED,
                          .describe = describe_choice,
                          .sample = sample_choice,
                          .rate_of = rate_of,
                          .context = space};
    for (;;) {
        point.is_answered = ++point.occurrence <= job_pins.packed.count;
        const uint64_t pick = decide(&point);
        if (pick >= PLACE_FIRST_SAMPLE) {
            placed.sample = hash_mix(pick) | 1;
        }
        if (pick != PLACE_PINNED) {
            return pick != PLACE_NO_MORE || point.occurrence > 1;
        }
        decide_pin(point.occurrence);
    }
}

/* Whether one of the sample's settings is on, as it is in one sample of this many. */
static bool is_on(enum setting setting, uint64_t one_in)
{
    return hash_below(hash_at(~placed.sample, setting), one_in) == 0;
}

/* Or its size: a power of two from 2^least to 2^most. */
static uint64_t scale(enum setting setting, unsigned least, unsigned most)
{
    return UINT64_C(1) << (least + hash_below(hash_at(~placed.sample, setting), most - least + 1));
}

/* Each page that has breakpoints costs a run several microseconds, whether or not it is used. */
bool placement_samples_page(uint64_t page, size_t page_count)
{
    return placed.sample != 0 && hash_below(hash_at(placed.sample, page), page_count) <
                                     MAX(SAMPLED_PAGES, page_count / SAMPLED_PAGES);
}

bool placement_samples_stop(uint64_t address, bool is_hooked, size_t page_count)
{
    const uint64_t one_in = page_count <= SMALL_MODULE_PAGES ? scale(SETTING_STOPS, 0, 1)
                            : page_count < SAMPLED_PAGES     ? scale(SETTING_STOPS, 1, 3)
                                                             : scale(SETTING_STOPS, 2, 4);
    return (!is_hooked || is_on(SETTING_HOOKED, 2)) &&
           placement_samples_page(page_of(address), page_count) &&
           hash_at(placed.sample + 1, address) % one_in == 0;
}

/* A loop's later passes are mostly like its first, so few runs pay for them. */
uint64_t placement_sampled_passes(void)
{
    return is_on(SETTING_GOES_DEEP, 16) ? scale(SETTING_PASSES, 5, 12)
                                        : scale(SETTING_PASSES, 2, 4);
}

bool placement_has_pins(void)
{
    return placed.passes.count > 0;
}

bool placement_pins_function(uint32_t function_key)
{
    return map_get(&placed.functions, pack_function(function_key)).number != 0;
}

size_t placement_count_pins(uint32_t function_key, size_t ordinal)
{
    return map_get(&placed.stops, pack_stop(function_key, ordinal)).number;
}

bool placement_pins_pass(uint32_t function_key, size_t ordinal, uint64_t thread_key, uint64_t pass)
{
    return map_get(&placed.passes, pack_pin(function_key, ordinal, thread_key, pass)).number != 0;
}
