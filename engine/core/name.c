#include "engine/core/name.h"

#include "engine/base/map.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/core/pins.h"
#include "engine/core/tally.h"
#include "engine/platform/arena.h"

/* By key, and by quicker hashes that spare putting a name's text together again. */
static struct map names;

uint64_t name_key(const char *text)
{
    return hash_string(text, 0);
}

struct name *name_get(const char *text)
{
    const size_t size = strlen(text);
    const uint64_t key = hash_bytes(text, size, 0);
    struct name *name = map_get(&names, key).pointer;
    if (name == NULL) {
        name = arena_allocate(sizeof *name + size + 1);
        name->key = key;
        memcpy(name->text, text, size);
        name->is_pinned = pins_note_name(key);
        map_put(&names, key, MAP_POINTER(name));
        if ((job.flags & JOB_REPORTS_NAMES) != 0) {
            tally_add(TALLY_NAME, text);
        }
    }
    return name;
}

void name_match_pins(void)
{
    MAP_EACH (entry, &names) {
        struct name *name = entry->value.pointer;
        /* Only if it differs, which most often spares putting its page back. */
        if (name->is_pinned != pins_note_name(name->key)) {
            name->is_pinned = !name->is_pinned;
        }
    }
}

struct name *name_join(uint64_t shortcut, const char *first, const char *second, const char *third)
{
    struct name *name = map_get(&names, shortcut).pointer;
    if (name == NULL) {
        struct text *text = scratch_text();
        text_append(text, first);
        text_append(text, second);
        text_append(text, third);
        name = name_get(text->bytes);
        map_put(&names, shortcut, MAP_POINTER(name));
    }
    return name;
}

struct name *name_on(const bt_node *node, const char *label)
{
    return node == node_of_test ? name_get(label)
                                : name_join(hash_string(label, node->key), node->name, "/", label);
}

struct name *name_around(const char *before, const struct name *name, const char *after)
{
    const uint64_t affixes = hash_mix((uintptr_t)before) + (uintptr_t)after;
    return name_join(hash_at(name->key, affixes), before, name->text, after);
}

struct name *name_claim(struct name *name)
{
    struct name *free_name = name;
    while (free_name->claims > 0) {
        struct text *text = scratch_text();
        text_append(text, name->text);
        text_append(text, ".");
        text_append_number(text, ++name->claims);
        free_name = name_get(text->bytes);
    }
    free_name->claims = 1;
    return free_name;
}
