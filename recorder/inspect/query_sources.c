#include "recorder/inspect/query_sources.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A function that calls nothing keeps its locals this far below the stack pointer. */
    RED_ZONE_BYTES = 128,
    STACK_BYTES_MAX = 64 << 20,
    WATCHED_BYTES_MAX = INSPECTION_WATCHED_BYTES_MAX / 2,
    WATCHED_EXTENTS_MAX = INSPECTION_PROBES_MAX / 2,
};

/* The task whose stack pointer is nearest below an address, or 0. */
static uint64_t find_nearest_stack(struct query_session *session, uint64_t space, uint64_t address)
{
    const task_facts_array *tasks = inspector_tasks(session->inspector, &error_ignored);
    uint64_t least = STACK_BYTES_MAX;
    uint64_t nearest = 0;
    for (size_t at = 0; tasks != NULL && at < tasks->count; at++) {
        const struct task_facts *task = &tasks->items[at];
        struct registers registers;
        if (task->space != space ||
            !inspector_registers(session->inspector, task->task, &registers, &error_ignored) ||
            (registers.known >> REGISTER_STACK_POINTER & 1) == 0) {
            continue;
        }
        const uint64_t height =
            address + RED_ZONE_BYTES - registers.general[REGISTER_STACK_POINTER];
        if (height < least) {
            least = height;
            nearest = task->task;
        }
    }
    return nearest;
}

static struct activation find_activation(struct query_session *session, uint64_t space,
                                         uint64_t address)
{
    const uint64_t task = find_nearest_stack(session, space, address);
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) stack_frame_array frames = {0};
    if (task == 0 || !query_stack(session, task, &frames, &pool, &error_ignored)) {
        return (struct activation){0};
    }
    uint64_t bottom = 0;
    for (size_t level = 0; level < frames.count; level++) {
        uint64_t top = 0;
        if (!query_number(session, (struct scope){task, level}, &top, "(unsigned long)$sp")) {
            break;
        }
        /* An inlined call shares its caller's stack pointer. */
        if (level > 0 && top > bottom && top > address) {
            return (struct activation){task, query_entry(session, (struct scope){task, level - 1}),
                                       frames.items[level].code, top};
        }
        bottom = top;
    }
    return (struct activation){0};
}

static bool holds(const extent_array *extents, uint64_t address)
{
    ARRAY_EACH (extent, extents) {
        if (address - extent->address < extent->size) {
            return true;
        }
    }
    return false;
}

bool sources_add(struct sources *sources, const extent_array *reads)
{
    extent_array *watched = &sources->watched;
    bool has_grown = false;
    ARRAY_EACH (read, reads) {
        for (uint64_t at = read->address;
             at < read->address + read->size && watched->count <= WATCHED_EXTENTS_MAX; at++) {
            if (holds(watched, at) || holds(&sources->fixed, at)) {
                continue;
            }
            if (has_grown && array_last(watched).address + array_last(watched).size == at) {
                array_last(watched).size++;
            } else {
                array_push(watched, (struct extent){at, 1});
            }
            has_grown = true;
        }
    }
    return has_grown;
}

bool sources_find(struct query_session *session, struct scope scope, const char *expression,
                  struct sources *sources, struct error *error)
{
    SCOPED(pool_free) struct pool pool = {0};
    /* The first time, gdb also reads what it needs to know the frame. */
    if (query_value(session, scope, expression, &pool, error) == NULL) {
        return false;
    }
    sources->space = query_space(session, scope.task);
    struct extent object;
    session->reads = &sources->fixed;
    sources->is_object = query_locate(session, scope, expression, &object);
    session->reads = NULL;
    if (sources->is_object) {
        array_push(&sources->watched, object);
        sources->activation = find_activation(session, sources->space, object.address);
        return true;
    }
    SCOPED(array_release) extent_array reads = {0};
    sources->fixed.count = 0;
    session->reads = &reads;
    query_value(session, scope, expression, &pool, error);
    session->reads = NULL;
    ARRAY_EACH (read, &reads) {
        if (find_activation(session, sources->space, read->address).task != 0) {
            array_push(&sources->fixed, *read);
        }
    }
    return sources_add(sources, &reads) ||
           error_set(error, "it is not in memory, and depends on nothing but locals and constants");
}

bool sources_list_probes(const struct sources *sources, enum probe_kind kind, probe_array *probes,
                         struct error *error)
{
    uint64_t size = 0;
    ARRAY_EACH (extent, &sources->watched) {
        array_push(probes,
                   (struct probe){.kind = kind, 0, extent->address, extent->size, sources->space});
        size += extent->size;
    }
    return (size <= WATCHED_BYTES_MAX && sources->watched.count <= WATCHED_EXTENTS_MAX) ||
           error_set(error,
                     "it depends on %" PRIu64 " bytes in %zu places, and at most %d bytes in %d "
                     "can be followed; name a part of it",
                     size, sources->watched.count, WATCHED_BYTES_MAX, WATCHED_EXTENTS_MAX);
}

void sources_free(struct sources *sources)
{
    array_free(&sources->watched);
    array_free(&sources->fixed);
}
