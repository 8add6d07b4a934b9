#include "engine/accesses/access_note.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/address.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/user.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/memory/symbols.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/words.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* Each is compared after every tick, and a large array would bury the rest of the state. */
    FOLLOWED_MAX = 256,
    /* Too little code to hold both a store and the report of the next access. */
    ADJACENT_BYTES_MAX = 16,
    /* Of a struct that is written whole, the members this far in are known to have been. */
    WIDE_WRITE_BYTES_MAX = 256,
    /* With JOB_FOLLOWS_MEMORY, in one run. Either takes about a second. */
    FOLLOWED_ACCESSES_MAX = 1 << 23,
    FOLLOWED_NOTES_MAX = 1 << 19,
};

struct followed_global {
    struct operation write;
    const struct space *space;
    uint64_t value;
    uint64_t name, place;
    bool is_due; /* it has been written, maybe with the value that it had */
};

static RARELY_WRITTEN struct {
    ARRAY(struct followed_global) globals;
    struct map places; /* from 1, by space_key */
} followed;

/* A write is reported before it is made, so its event waits for the value. */
static RARELY_WRITTEN struct {
    struct operation operation;
    const struct space *space;
    bt_site site, told_site;
    uint64_t place, old_value, cause;
    struct text words;
} postponed;

static RARELY_WRITTEN struct {
    struct map write_ticks; /* + 1, by the space_key of a write's first byte */
    struct map read_ticks;  /* + 1, by that of a read and its site; with JOB_FOLLOWS_MEMORY */
    size_t access_count, note_count;
} past;

__attribute__((no_sanitize("undefined"))) uint64_t access_value(struct operation operation)
{
    switch (operation.size) {
    case sizeof(uint32_t):
        return *(const uint32_t *)operation.object;
    case sizeof(uint64_t):
        return *(const uint64_t *)operation.object;
    default: {
        uint64_t value = 0;
        memcpy(&value, operation.object, MIN(operation.size, sizeof value));
        return value;
    }
    }
}

/* Its type is not known here. Small numbers are likely to be integers, and large ones pointers. */
static void append_value(struct operation operation, uint64_t place, struct text *out)
{
    const size_t size = operation.size;
    const size_t spare_bits = size < 8 ? 64 - 8 * size : 0;
    const uint64_t bits = access_value(operation);
    const void *pointer = (const void *)bits;
    if (size > 8) {
        text_format(out, "%zu bytes", size);
    } else if (size == 8 && symbols_is_global(pointer)) {
        text_append(out, "&");
        address_mention(MENTION_NAME, place_here(pointer, PLACE_SIZE_OF_WHOLE), pointer, out);
    } else if (size == 8 && bits >> 44 != 0 && bits >> 47 == 0) {
        text_append(out, "&");
        address_spell(pointer, out);
    } else {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, (int64_t)(bits << spare_bits) >> spare_bits);
        place_mention(MENTION_VALUE, place, number, out);
    }
}

const char *access_value_text(struct operation operation)
{
    struct text *text = scratch_text();
    append_value(operation, 0, text);
    return text->bytes;
}

static bool is_readable(struct operation operation, const struct space *space)
{
    return space == seat_current->space &&
           user_measure((long)operation.object, operation.size, PROT_READ) == operation.size;
}

/* The guest may have skipped the report of a write, so the values themselves are compared. */
static void show_changes(void)
{
    emit_catch_up();
    ARRAY_EACH (global, &followed.globals) {
        const struct operation write = global->write;
        if (is_readable(write, global->space) &&
            (global->is_due || access_value(write) != global->value)) {
            global->is_due = false;
            global->value = access_value(write);
            struct text *value = scratch_text();
            append_value(write, global->place, value);
            emit_set(SECTION_WATCH, global->name, 0, "%s", value->bytes);
        }
    }
}

static void follow(struct operation operation)
{
    const uint64_t key = space_key(seat_current->space, operation.object);
    for (size_t at = 0; at < MIN(operation.size, WIDE_WRITE_BYTES_MAX); at += sizeof(int)) {
        map_put(&past.write_ticks,
                space_key(seat_current->space, (const char *)operation.object + at),
                MAP_NUMBER(run_tick() + 1));
    }
    scheduler_call_after_ticks(show_changes);
    if (!access_note_follows_all() && map_get(&followed.places, key).number == 0 &&
        followed.globals.count < FOLLOWED_MAX && operation.size <= sizeof(uint64_t) &&
        symbols_is_global(operation.object)) {
        const uint64_t place = place_here(operation.object, operation.size);
        struct text *name = scratch_text();
        address_mention(MENTION_KEY, place, operation.object, name);
        array_push(&followed.globals, (struct followed_global){operation, seat_current->space,
                                                               .name = emit_label(name->bytes),
                                                               .place = place, .is_due = true});
        map_put(&followed.places, key, MAP_NUMBER(followed.globals.count));
    }
}

void access_note_pass(struct operation operation, bool had_company)
{
    emit_catch_up();
    if (operation.kind == OPERATION_WRITE && had_company) {
        follow(operation);
    }
}

static void emit_at(bt_site site, uint64_t cause, const struct text *words)
{
    const bt_site latest = run.site;
    run.site = site;
    emit_event(EVENT_NOTE, NULL, cause, "%s", words->bytes);
    run.site = latest;
}

/* gcc reports the write of a struct's copy, then its read, and only then makes it. */
static bool may_be_unmade(void)
{
    return site_is_address(run.site) && access_value(postponed.operation) == postponed.old_value &&
           site_address(run.site) - site_address(postponed.site) - 1 < ADJACENT_BYTES_MAX;
}

static void finish_write(void)
{
    if (is_readable(postponed.operation, postponed.space) && !may_be_unmade()) {
        text_append(&postponed.words, " -> ");
        append_value(postponed.operation, postponed.place, &postponed.words);
    } else {
        text_append(&postponed.words, " -> ?");
    }
    emit_at(postponed.told_site, postponed.cause, &postponed.words);
}

void access_note_emit(struct operation operation)
{
    emit_catch_up();
    const bool writes = operation_writes(operation.kind);
    const bool reads = !writes || operation.kind == OPERATION_UPDATE;
    const uint64_t written =
        reads || access_note_follows_all()
            ? map_get(&past.write_ticks, space_key(seat_current->space, operation.object)).number
            : 0;
    const uint64_t cause = written == 0 ? run_tick() : written - 1;
    const bt_site site = site_reaching_user(run.site);
    const uint64_t place = place_here(operation.object, operation.size);
    struct text *words = &postponed.words;
    text_truncate(words, 0);
    text_append(words, !writes ? "read " : reads ? "update " : "write ");
    address_mention(MENTION_NAME, place, operation.object, words);
    const bool has_values = operation.size <= sizeof(uint64_t) && operation.kind != OPERATION_FREE;
    if (!writes || has_values) {
        text_append(words, writes ? " " : ": ");
        append_value(operation, place, words);
    }
    if (writes) {
        follow(operation);
    }
    if (!writes || !has_values) {
        emit_at(site, cause, words);
        return;
    }
    postponed.operation = operation;
    postponed.space = seat_current->space;
    postponed.site = run.site;
    postponed.told_site = site;
    postponed.place = place;
    postponed.old_value = access_value(operation);
    postponed.cause = cause;
    emit_postpone(finish_write);
}

/* A timer's callback has a stack, but is no task. */
static bool is_on_own_stack(const void *address)
{
    const bt_task *owner = task_with_stack_at(address);
    return owner == task_current() && (owner != NULL || stack_holding(address) != NULL);
}

static bool is_first_read(uint64_t key)
{
    const uint64_t site_key = hash_at(key, (uintptr_t)run.site);
    const bool is_first = map_get(&past.read_ticks, site_key).number != run_tick() + 1;
    map_put(&past.read_ticks, site_key, MAP_NUMBER(run_tick() + 1));
    return is_first;
}

bool access_note_follow(struct operation operation, bool is_threads)
{
    emit_catch_up();
    if (++past.access_count > FOLLOWED_ACCESSES_MAX || past.note_count > FOLLOWED_NOTES_MAX) {
        return false;
    }
    const uint64_t key = space_key(seat_current->space, operation.object);
    const uint64_t written = map_get(&past.write_ticks, key).number;
    const bool is_own = is_on_own_stack(operation.object);
    const bool writes = operation_writes(operation.kind);
    if (writes && is_own && operation_is_plain(operation.kind)) {
        map_remove(&past.write_ticks, key);
        return true;
    }
    /* A thread may be wrong to find that nobody has written yet. */
    const bool is_news = (written != 0 && written <= run_tick()) || (is_threads && !is_own);
    if ((writes || (is_news && is_first_read(key))) &&
        is_readable(operation, seat_current->space)) {
        past.note_count++;
        access_note_emit(operation);
    }
    return true;
}
