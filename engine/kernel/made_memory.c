#include "engine/kernel/made_memory.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/kernel/exec.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/made_files.h"
#include "engine/kernel/process.h"
#include "engine/memory/area.h"
#include "engine/memory/image.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/models/disk/path.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    NAME_COLUMN = 73
};

/* In the order of their addresses. Free the list. */
static area_array list_areas(const struct process *process)
{
    area_array areas = {0};
    if (!process->has_ended) {
        array_append(&areas, &process->space->own.areas);
        ARRAY_EACH (area, &process->space->common.areas) {
            areas_put(&areas, *area);
        }
    }
    return areas;
}

static size_t resident_bytes(const struct area *area)
{
    return area->protection == PROT_NONE || (area->flags & AREA_UNHASHED) != 0
               ? 0
               : area->end - area->start;
}

static bool is_first_stack(const struct process *process, const struct area *area)
{
    return area->start <= (uintptr_t)process->words && (uintptr_t)process->words < area->end;
}

struct memory_use made_memory_use(const struct process *process)
{
    struct memory_use use = {0};
    area_array areas = list_areas(process);
    ARRAY_EACH (area, &areas) {
        const size_t pages = (area->end - area->start) / PAGE_BYTES;
        const bool is_stack = is_first_stack(process, area);
        use.mapped += pages;
        use.resident += resident_bytes(area) / PAGE_BYTES;
        use.code += (area->protection & PROT_EXEC) != 0 ? pages : 0;
        use.data += (area->protection & PROT_WRITE) != 0 && !is_stack ? pages : 0;
        use.stack += is_stack ? pages : 0;
    }
    array_free(&areas);
    use.resident = MIN(use.resident, IDENTITY_MEMORY_PAGES - IDENTITY_FREE_PAGES);
    return use;
}

static void append_name(const struct process *process, const struct area *area, struct text *out)
{
    const struct image *image = area->image;
    if (image != NULL && image->owner != NULL) {
        path_of_inode(image->owner, out);
    } else if (image != NULL && image->path != NULL) {
        text_append(out, image->path);
    } else if ((area->flags & AREA_SHARED) != 0) {
        text_append(out, "/dev/zero (deleted)");
    } else if (is_first_stack(process, area)) {
        text_append(out, "[stack]");
    } else if (area->start < process->space->break_end && process->space->break_start < area->end) {
        text_append(out, "[heap]");
    }
}

static void append_heading(const struct process *process, const struct area *area, struct text *out)
{
    SCOPED(text_free) struct text name = {0};
    append_name(process, area, &name);
    /* Readers take a line whose inode is 0 for one of no file. */
    const uint32_t inode =
        *text_string(&name) == '/' ? (uint32_t)hash_string(name.bytes, 0) | 1 : 0;
    const size_t start = out->size;
    text_format(out, "%08" PRIxPTR "-%08" PRIxPTR " %c%c%c%c %08" PRIx64 " 00:00 %" PRIu32 " ",
                area->start, area->end, (area->protection & PROT_READ) != 0 ? 'r' : '-',
                (area->protection & PROT_WRITE) != 0 ? 'w' : '-',
                (area->protection & PROT_EXEC) != 0 ? 'x' : '-',
                (area->flags & AREA_SHARED) != 0 ? 's' : 'p', area->offset, inode);
    const size_t width = out->size - start;
    text_format(out, "%*s%s\n",
                name.size == 0 || width > NAME_COLUMN ? 0 : NAME_COLUMN - (int)width, "",
                text_string(&name));
}

static void append_sizes(const struct area *area, struct text *out)
{
    const size_t resident = resident_bytes(area);
    const size_t dirty = (area->protection & PROT_WRITE) != 0 ? resident : 0;
    const bool is_shared = (area->flags & AREA_SHARED) != 0;
    const struct {
        const char *name;
        size_t bytes;
    } rows[] = {{"Size:", area->end - area->start},
                {"KernelPageSize:", PAGE_BYTES},
                {"MMUPageSize:", PAGE_BYTES},
                {"Rss:", resident},
                {"Pss:", resident},
                {"Shared_Clean:", is_shared ? resident - dirty : 0},
                {"Shared_Dirty:", is_shared ? dirty : 0},
                {"Private_Clean:", is_shared ? 0 : resident - dirty},
                {"Private_Dirty:", is_shared ? 0 : dirty},
                {"Referenced:", resident},
                {"Anonymous:", area->image == NULL ? resident : 0},
                {"AnonHugePages:", 0},
                {"Swap:", 0},
                {"Locked:", 0}};
    for (size_t at = 0; at < ARRAY_LENGTH(rows); at++) {
        text_format(out, "%-16s%8zu kB\n", rows[at].name, rows[at].bytes / 1024);
    }
}

static void append_areas(const struct process *process, bool has_sizes, struct text *out)
{
    area_array areas = list_areas(process);
    ARRAY_EACH (area, &areas) {
        append_heading(process, area, out);
        if (has_sizes) {
            append_sizes(area, out);
        }
    }
    array_free(&areas);
}

void made_memory_tell_maps(const struct made_subject *subject, struct text *out)
{
    append_areas(subject->process, false, out);
}

void made_memory_tell_smaps(const struct made_subject *subject, struct text *out)
{
    append_areas(subject->process, true, out);
}

/* From its first stack as it is now, since servers write their titles there. */
static void append_bytes(const struct process *process, const char *start, const char *end,
                         struct text *out)
{
    const size_t size = process->has_ended ? 0
                                           : space_measure(process->space, (uintptr_t)start,
                                                           (size_t)(end - start), PROT_READ);
    if (size > 0) {
        space_show_view(&process->space->own);
        text_append_bytes(out, start, size);
        space_show(seat_current->space);
    }
}

void made_memory_tell_words(const struct made_subject *subject, struct text *out)
{
    const struct process *process = subject->process;
    append_bytes(process, process->words, process->environment, out);
    /* A title that is longer than the words runs on into the environment. */
    if (out->size > 0 && out->bytes[out->size - 1] != '\0') {
        append_bytes(process, process->environment, process->end, out);
        text_truncate(out, MIN(out->size, strlen(out->bytes) + 1));
    }
}

void made_memory_tell_environment(const struct made_subject *subject, struct text *out)
{
    append_bytes(subject->process, subject->process->environment, subject->process->end, out);
}

void made_memory_tell_auxiliary_vector(const struct made_subject *subject, struct text *out)
{
    const char *end = subject->process->words;
    append_bytes(subject->process, end - EXEC_AUXILIARY_WORDS * sizeof(uint64_t), end, out);
    for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= out->size; at += sizeof(Elf64_auxv_t)) {
        if (memcmp(out->bytes + at, &(Elf64_auxv_t){.a_type = AT_NULL}, sizeof(uint64_t)) == 0) {
            text_truncate(out, at + sizeof(Elf64_auxv_t));
        }
    }
}
