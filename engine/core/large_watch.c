#include "engine/core/large_watch.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/core/trace_emit.h"
#include "engine/core/value.h"
#include "engine/memory/dirty.h"

#include <string.h>

enum {
    ITEMS_PER_PART = 16,
    CHARS_PER_PART = 128,
};

struct large_watch {
    struct text name;
    const char *variable;
    size_t size;
    ARRAY(struct bt_field) fields;
    char *shown;               /* the bytes as last shown, and at first zero */
    struct dirty_pages *pages; /* NULL if any part may change unseen */
    ARRAY(uint64_t) labels;    /* of the parts that are in the state */
    struct map has_label;
};

struct large_watch *large_watch_new(const char *name, const void *variable, const bt_type *type)
{
    struct large_watch *watch =
        MEMORY_NEW(struct large_watch, .variable = variable, .size = type->size,
                   .shown = memset(memory_resize(NULL, 0, type->size), 0, type->size),
                   .pages = dirty_follow(variable, type->size));
    text_append(&watch->name, name);
    for (size_t at = 0; at < type->field_count; at++) {
        array_push(&watch->fields, type->fields[at]);
    }
    return watch;
}

/* `part` is some of the items of `field`. */
static void show_part(struct large_watch *watch, const struct bt_field *field, struct bt_field part)
{
    struct text *label = scratch_text();
    text_format(label, "%s%s%s", watch->name.bytes, field->name == NULL ? "" : ".",
                field->name == NULL ? "" : field->name);
    if (part.size < field->size) {
        const size_t first = (part.offset - field->offset) / part.element_size;
        text_format(label, "[%zu..%zu]", first, first + part.size / part.element_size - 1);
    }
    const uint64_t id = emit_label(label->bytes);
    if (map_get(&watch->has_label, id).number == 0) {
        map_put(&watch->has_label, id, MAP_NUMBER(1));
        array_push(&watch->labels, id);
    }
    part.name = NULL;
    memcpy(watch->shown + part.offset, watch->variable + part.offset, part.size);
    emit_set(SECTION_WATCH, id, 0, "%s",
             value_text(&(bt_type){"", watch->size, &part, 1, NULL}, watch->shown));
}

static void compare_range(void *context, size_t offset, size_t size)
{
    struct large_watch *watch = context;
    if (memcmp(watch->shown + offset, watch->variable + offset, size) == 0) {
        return;
    }
    ARRAY_EACH (field, &watch->fields) {
        const size_t stride =
            field->element_size * (field->kind == BT_KIND_CHAR ? CHARS_PER_PART : ITEMS_PER_PART);
        const size_t end = field->offset + field->size;
        struct bt_field part = *field;
        part.offset += offset > field->offset ? (offset - field->offset) / stride * stride : 0;
        for (; part.offset < end && part.offset < offset + size; part.offset += stride) {
            part.size = end - part.offset < stride ? end - part.offset : stride;
            if (memcmp(watch->shown + part.offset, watch->variable + part.offset, part.size) != 0) {
                show_part(watch, field, part);
            }
        }
    }
}

void large_watch_update(struct large_watch *watch)
{
    if (watch->pages != NULL) {
        dirty_collect(watch->pages, compare_range, watch);
        return;
    }
    for (size_t offset = 0; offset < watch->size; offset += LARGE_WATCH_BYTES) {
        const size_t left = watch->size - offset;
        compare_range(watch, offset, left < LARGE_WATCH_BYTES ? left : LARGE_WATCH_BYTES);
    }
}

void large_watch_hide(struct large_watch *watch)
{
    ARRAY_EACH (label, &watch->labels) {
        emit_unset(SECTION_WATCH, *label, 0);
    }
}
