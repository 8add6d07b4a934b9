#include "engine/core/act_counts.h"

#include "engine/base/map.h"
#include "engine/core/act_places.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/platform/region.h"

enum {
    MEMOS = 256
};

/* Of a site, for one tick. */
struct memo {
    bt_site site;
    uint64_t ticks;
    enum act_verb verb;
    struct act_holder holder;
    const char *caller;            /* the function, if it depends on who has called; or NULL */
    bool is_passed_over;           /* whatever it touches */
    uint64_t keys[ACT_NAME_COUNT]; /* of the names without the offset; 0 if not wanted */
};

static PERSISTENT struct {
    bool counts_all;
    struct map functions; /* with "" for any */
    struct map holders;   /* by their functions and names */
} wanted;

static struct {
    struct memo *memos;
    struct map counts, sites;
} accesses;

void act_counts_load(bool counts_all)
{
    wanted.counts_all = counts_all;
    map_free(&wanted.functions);
    map_free(&wanted.holders);
}

void act_counts_want(const struct act_parts *parts)
{
    const uint64_t function = name_key(parts->function.text);
    const struct act_part holder = act_holder_of(parts->object);
    map_put(&wanted.functions, function, MAP_NUMBER(1));
    map_put(&wanted.holders, hash_bytes(holder.text, (size_t)holder.size, function), MAP_NUMBER(1));
}

static void fill(struct memo *memo, const struct name *thread, const void *address)
{
    const char *function = act_function();
    memo->caller = act_function_is_fixed() ? NULL : function;
    const uint64_t functions[ACT_NAME_COUNT] = {name_key(function), name_key("")};
    memo->is_passed_over = !wanted.counts_all &&
                           map_get(&wanted.functions, functions[0]).number == 0 &&
                           map_get(&wanted.functions, functions[1]).number == 0;
    if (memo->is_passed_over && memo->caller == NULL) {
        GATE->accesses.uncounted[uncounted_place(run.site)] = run.site;
    }
    if (memo->is_passed_over) {
        return;
    }
    static struct text name;
    text_truncate(&name, 0);
    memo->holder = act_describe_holder(address, &name);
    for (size_t at = 0; at < ACT_NAME_COUNT; at++) {
        const uint64_t holder = hash_string(name.bytes, functions[at]);
        const bool is_wanted =
            (wanted.counts_all && at == 0) || map_get(&wanted.holders, holder).number != 0;
        memo->keys[at] = is_wanted ? hash_at(holder + thread->key, memo->verb) | 1 : 0;
    }
}

static bool is_new_site(const struct name *thread)
{
    const size_t known = accesses.sites.count;
    map_put(&accesses.sites, hash_at(thread->key, (uintptr_t)run.site), MAP_NUMBER(1));
    return accesses.sites.count > known;
}

struct access_counts act_counts_add(const struct name *thread, enum act_verb verb,
                                    const void *address)
{
    if (accesses.memos == NULL) {
        const size_t size = MEMOS * sizeof *accesses.memos;
        accesses.memos = memset(memory_resize(NULL, 0, size), 0, size);
        /* A thread's first access in a run is never skipped, so this is soon enough. */
        memset(GATE->accesses.uncounted, 0, sizeof GATE->accesses.uncounted);
    }
    struct memo *memo = &accesses.memos[(uintptr_t)run.site / 4 % MEMOS];
    struct access_counts counts = {0};
    if (memo->site != run.site || memo->ticks != run.ticks || memo->verb != verb ||
        (memo->caller != NULL && memo->caller != act_function()) ||
        (!memo->is_passed_over && !act_is_in_like_holder(address, &memo->holder))) {
        *memo = (struct memo){run.site, run.ticks, .verb = verb};
        fill(memo, thread, address);
        counts.is_news = is_new_site(thread);
    }
    const uint64_t offset = memo->holder.has_offsets ? (uintptr_t)address - memo->holder.start : 0;
    for (size_t at = 0; at < ACT_NAME_COUNT; at++) {
        if (memo->keys[at] != 0) {
            const uint64_t key = hash_at(memo->keys[at], offset);
            counts.of[at] = map_get(&accesses.counts, key).number + 1;
            map_put(&accesses.counts, key, MAP_NUMBER(counts.of[at]));
        }
    }
    return counts;
}
