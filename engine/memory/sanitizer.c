/* A runtime's memory is put back between runs like the program's: its data, its allocator's heap
 * and ASan's shadow are all in the snapshot. That is far quicker than a fork for
 * each run, and the search goes on in one process as it does in a plain build. */
#include "engine/memory/sanitizer.h"

#include "engine/base/array.h"
#include "engine/memory/snapshot.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* ASan maps larger blocks one by one. */
    POOLED_BYTES_MAX = 128 << 10,
};

static PERSISTENT struct {
    struct mapping code[2];
    size_t code_count;
    struct mapping asan_data;
    bool is_asan_in_program;
    struct snapshot_mark mark;
} runtime;

static bool holds(struct mapping range, const void *address)
{
    return range.start <= (const char *)address && (const char *)address < range.end;
}

static int find_runtime(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct mapping code = {0};
    struct mapping data = {0};
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        char *start = (char *)(object->dlpi_addr + header->p_vaddr);
        if (header->p_type == PT_LOAD && (header->p_flags & (PF_X | PF_W)) != 0) {
            *((header->p_flags & PF_X) != 0 ? &code : &data) =
                (struct mapping){start, start + header->p_memsz, false};
        }
    }
    const bool is_asan = holds(code, (const void *)asan_start);
    if (holds(code, (const void *)find_runtime)) {
        runtime.is_asan_in_program = is_asan;
    } else if (is_asan || holds(code, (const void *)ubsan_get_report) ||
               strncmp(basename(object->dlpi_name), "libubsan.", strlen("libubsan.")) == 0) {
        runtime.asan_data = is_asan ? data : runtime.asan_data;
        if (runtime.code_count < ARRAY_LENGTH(runtime.code)) {
            runtime.code[runtime.code_count++] = code;
        }
    }
    return 0;
}

bool sanitizer_owns(const void *code)
{
    return holds(runtime.code[0], code) || holds(runtime.code[1], code);
}

/* Leaks are no fault in a run that is abandoned at its end. Giving memory back would read the
 * clock. Frames that are moved off the stack cost a large mapping for each task. */
static const char *standard_options(void)
{
    return "detect_leaks=0:allocator_release_to_os_interval_ms=-1:allocator_may_return_null=1:"
           "detect_stack_use_after_return=0:print_legend=0:use_sigaltstack=0";
}
INTERPOSER const char *__asan_default_options(void) __attribute__((alias("standard_options")));

/* The allocator would otherwise map its first block of each size again in every run. */
static void warm_allocator(void)
{
    for (size_t size = 16; size <= POOLED_BYTES_MAX; size += size < 256 ? 16 : size / 8) {
        asan_free(asan_malloc(size));
    }
}

void sanitizer_start(void)
{
    dl_iterate_phdr(find_runtime, NULL);
    if (!sanitizer_checks_addresses()) {
        return;
    }
    if (runtime.is_asan_in_program) {
        system_die("ASan's runtime is linked statically, and would take the calls that backtick "
                   "simulates; link with -shared-libsan (clang) or without -static-libasan (gcc)");
    }
    if (__asan_default_options() != standard_options()) {
        system_die("the program defines __asan_default_options, which backtick needs for itself; "
                   "use ASAN_OPTIONS");
    }
    asan_start();
    warm_allocator();
    size_t scale = 0;
    size_t offset = 0;
    asan_get_shadow(&scale, &offset);
    snapshot_include_the_rest((char *)offset, (char *)offset + (ADDRESS_SPACE_BYTES >> scale));
}

/* No checked code runs between here and the switch, so both halves can be told at once. */
void sanitizer_switch(struct stack *from, const struct stack *to, size_t stack_bytes)
{
    void *unused = NULL;
    asan_start_switch(from == NULL ? &unused : &from->moved_frames, to->top - stack_bytes,
                      stack_bytes);
    asan_finish_switch(to->moved_frames, NULL, NULL);
}

void sanitizer_clear(const struct stack *stack)
{
    asan_unpoison(stack->reached, (size_t)(stack->top - stack->reached));
}

__attribute__((noinline)) void sanitizer_check(const void *address, size_t size, bool is_write)
{
    const void *bad = asan_find_poison(address, size);
    if (bad != NULL) {
        asan_report(__builtin_return_address(0), __builtin_frame_address(0), &bad, bad, is_write,
                    size, 0);
    }
}

void sanitizer_mark(void)
{
    snapshot_set_mark(&runtime.mark, runtime.asan_data.start, runtime.asan_data.end);
}

void sanitizer_return_to_mark(const char *frame)
{
    const struct stack *stack = stack_holding(frame);
    if (stack != NULL) {
        asan_unpoison(stack->reached, (size_t)(frame - stack->reached));
    }
    snapshot_restore_mark(&runtime.mark);
}
