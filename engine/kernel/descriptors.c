#include "engine/kernel/descriptors.h"

#include "engine/core/run.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/real.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/file.h"
#include "engine/models/disk/locks.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

struct descriptor *descriptors_entry_of(const struct process *process, unsigned number)
{
    const struct descriptor_table *table = &process->descriptors;
    /* A property runs on no node in particular, so its output is never redirected. */
    const bool skips_own =
        number <= STDERR_FILENO && run.phase < PHASE_ATOMIC && table->pool != NULL;
    struct descriptor *descriptor = skips_own ? NULL : map_get(&table->own, number).pointer;
    return descriptor != NULL || table->pool == NULL
               ? descriptor
               : map_get(&table->pool->devices, number).pointer;
}

struct descriptor *descriptors_entry(long number)
{
    return descriptors_entry_of(process_current(), (unsigned)number);
}

struct open_file *descriptors_find(long number)
{
    const struct descriptor *descriptor = descriptors_entry(number);
    return descriptor == NULL ? NULL : descriptor->file;
}

static uint64_t count_of(const struct descriptor_pool *pool, unsigned number)
{
    return pool == NULL ? 0 : map_get(&pool->counts, number).number;
}

bool descriptors_is_foreign(int number)
{
    const struct descriptor_pool *pool = process_current()->descriptors.pool;
    const struct open_file *file = descriptors_find(number);
    return count_of(pool, (unsigned)number) > 0 &&
           (file == NULL || (run.phase < PHASE_ATOMIC && !device_is(file)));
}

struct open_file *descriptors_need(long number)
{
    struct open_file *file = descriptors_find(number);
    if (run.phase < PHASE_ATOMIC &&
        (file != NULL ? !device_is(file) : descriptors_is_foreign((int)number))) {
        run_refuse("functions that use files");
    }
    if (file == NULL) {
        if (descriptors_is_foreign((int)number)) {
            EMIT_NOTE("use descriptor %u, which is another node's or died in a crash: EBADF",
                      (unsigned)number);
        } else if (real_has_descriptor(number)) {
            call_refuse("that descriptor is a real one");
        }
        call_fail(-EBADF);
    }
    struct call *call = call_current();
    call->is_hushed |= file->ops->is_hushed;
    /* An observer must write nothing that the run could see, and cannot block. */
    if (call->file == NULL && run.phase >= PHASE_ATOMIC && !device_is(file)) {
        call->file = open_file_hold(file);
    }
    return file;
}

bool descriptors_have_room(size_t count)
{
    const struct process *process = process_current();
    const struct descriptor_table *table = &process->descriptors;
    return table->own.count + (table->pool == NULL ? 0 : table->pool->devices.count) + count <=
           process->limits[RLIMIT_NOFILE].rlim_cur;
}

void descriptors_need_room(size_t count)
{
    if (!descriptors_have_room(count)) {
        call_fail(-EMFILE);
    }
}

static void attach(struct descriptor_table *table, struct open_file *file, unsigned number,
                   bool closes_on_exec)
{
    const struct descriptor model = {open_file_hold(file), closes_on_exec};
    const bool is_shared = table->pool != NULL && device_is(file);
    map_put(is_shared ? &table->pool->devices : &table->own, number,
            MAP_POINTER(arena_copy(&model, sizeof model)));
    if (table->pool != NULL && !is_shared) {
        map_put(&table->pool->counts, number, MAP_NUMBER(count_of(table->pool, number) + 1));
    }
}

long descriptors_add(struct open_file *file, unsigned least, bool closes_on_exec)
{
    struct process *process = process_current();
    unsigned number = least;
    while (descriptors_entry_of(process, number) != NULL ||
           count_of(process->descriptors.pool, number) > 0) {
        number++;
    }
    attach(&process->descriptors, file, number, closes_on_exec);
    return number;
}

/* Closing any descriptor of a file gives up the process's classic locks on it. */
static void discard(const struct process *process, struct descriptor *descriptor)
{
    const struct file *file = disk_file_of(descriptor->file);
    if (file != NULL) {
        locks_release(file->inode, process);
    }
    open_file_release(descriptor->file);
    arena_release(descriptor, sizeof *descriptor);
}

void descriptors_close(unsigned number)
{
    struct process *process = process_current();
    struct descriptor_table *table = &process->descriptors;
    struct descriptor *descriptor = descriptors_entry_of(process, number);
    const bool is_own = map_get(&table->own, number).pointer == descriptor;
    map_remove(is_own ? &table->own : &table->pool->devices, number);
    if (is_own && count_of(table->pool, number) == 1) {
        map_remove(&table->pool->counts, number);
    } else if (is_own && table->pool != NULL) {
        map_put(&table->pool->counts, number, MAP_NUMBER(count_of(table->pool, number) - 1));
    }
    discard(process, descriptor);
}

void descriptors_put(struct open_file *file, unsigned number, bool closes_on_exec)
{
    struct descriptor_table *table = &process_current()->descriptors;
    open_file_hold(file);
    if (map_get(&table->own, number).pointer != NULL) {
        descriptors_close(number);
    }
    /* A node's own file only hides a device of that number from it. */
    if (device_is(file) && descriptors_entry(number) != NULL) {
        descriptors_close(number);
    }
    attach(table, file, number, closes_on_exec);
    open_file_release(file);
}

static int compare_numbers(const void *left, const void *right)
{
    return (*(const unsigned *)left > *(const unsigned *)right) -
           (*(const unsigned *)left < *(const unsigned *)right);
}

number_array descriptors_list(const struct process *process)
{
    const struct descriptor_table *table = &process->descriptors;
    number_array numbers = {0};
    MAP_EACH (entry, &table->own) {
        array_push(&numbers, (unsigned)entry->key);
    }
    if (table->pool != NULL) {
        MAP_EACH (entry, &table->pool->devices) {
            if (map_get(&table->own, entry->key).pointer == NULL) {
                array_push(&numbers, (unsigned)entry->key);
            }
        }
    }
    if (numbers.count > 1) {
        qsort(numbers.items, numbers.count, sizeof *numbers.items, compare_numbers);
    }
    return numbers;
}

void descriptors_copy(const struct process *parent, struct process *child)
{
    number_array numbers = descriptors_list(parent);
    ARRAY_EACH (number, &numbers) {
        const struct descriptor *descriptor = descriptors_entry_of(parent, *number);
        attach(&child->descriptors, descriptor->file, *number, descriptor->closes_on_exec);
    }
    array_free(&numbers);
}

void descriptors_close_all(struct process *process)
{
    MAP_EACH (entry, &process->descriptors.own) {
        discard(process, entry->value.pointer);
    }
    map_free(&process->descriptors.own);
}
