#include "engine/accesses/access_note.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/address.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/user.h"
#include "engine/memory/space.h"
#include "engine/memory/symbols.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/words.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    /* Each is compared after every tick, and a large array would bury the rest of the state. */
    FOLLOWED_MAX = 256
};

struct followed_global {
    struct operation write;
    const struct space *space;
    uint64_t value;
    bool is_due; /* it has been written, maybe with the value that it had */
};

static RARELY_WRITTEN struct {
    ARRAY(struct followed_global) globals;
    struct map places; /* from 1, by space_key */
} followed;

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

/* Its type is not known. Small numbers are likely to be integers, and large ones pointers. */
const char *access_value_text(struct operation operation)
{
    const size_t size = operation.size;
    const size_t spare_bits = size < 8 ? 64 - 8 * size : 0;
    const uint64_t bits = access_value(operation);
    const int64_t number = (int64_t)(bits << spare_bits) >> spare_bits;
    struct text *text = scratch_text();
    if (size > 8) {
        text_format(text, "%zu bytes", size);
    } else if (size == 8 && (symbols_is_global((const void *)bits) || bits >> 44 != 0) &&
               bits >> 47 == 0) {
        text_append(text, "&");
        address_describe((const void *)bits, text);
    } else {
        text_format(text, "%" PRId64, number);
    }
    return text->bytes;
}

/* The guest may have skipped the report of a write, so the values themselves are compared. */
static void show_changes(void)
{
    ARRAY_EACH (global, &followed.globals) {
        const struct operation write = global->write;
        if (global->space == seat_current->space &&
            user_measure((long)write.object, write.size, PROT_READ) == write.size &&
            (global->is_due || access_value(write) != global->value)) {
            global->is_due = false;
            global->value = access_value(write);
            emit_set(SECTION_WATCH, emit_label(address_text(write.object)), 0, "%s",
                     access_value_text(write));
        }
    }
}

void access_note_follow(struct operation operation)
{
    const uint64_t key = space_key(seat_current->space, operation.object);
    if (map_get(&followed.places, key).number == 0 && followed.globals.count < FOLLOWED_MAX &&
        operation.size <= sizeof(uint64_t) && symbols_is_global(operation.object)) {
        array_push(&followed.globals,
                   (struct followed_global){operation, seat_current->space, .is_due = true});
        map_put(&followed.places, key, MAP_NUMBER(followed.globals.count));
        scheduler_call_after_ticks(show_changes);
    }
}

void access_note_emit(struct operation operation)
{
    const char *place = address_text(operation.object);
    if (operation.kind == OPERATION_WRITE || operation.kind == OPERATION_STORE) {
        EMIT_NOTE("write %s", place);
    } else {
        EMIT_NOTE("%s %s: %s", operation.kind == OPERATION_UPDATE ? "update" : "read", place,
                  access_value_text(operation));
    }
    if (operation_writes(operation.kind)) {
        access_note_follow(operation);
    }
}
