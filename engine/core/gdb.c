/* A tick may enter the user's code by a call, a return or a callback. Taking away the right to
 * execute that code finds the first instruction however it is reached. */
#include "engine/core/gdb.h"

#include "engine/base/array.h"
#include "engine/core/gdb_thunks.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    MODULES_MAX = 256
};

#define FOR_GDB __attribute__((used, visibility("default")))

/* gdb reads and writes these by name. */
FOR_GDB PERSISTENT volatile uint64_t bt_gdb_address, bt_gdb_tick, bt_gdb_wanted, bt_gdb_is_call;
FOR_GDB PERSISTENT volatile uint64_t bt_gdb_is_wrong, bt_gdb_was_told;
FOR_GDB PERSISTENT volatile uint64_t bt_gdb_place, bt_gdb_byte;
FOR_GDB PERSISTENT const char *volatile bt_gdb_message;

/* The running guest's modules: for each, a descriptor of its file and its bias. */
FOR_GDB PERSISTENT volatile uint64_t bt_gdb_process, bt_gdb_module_count,
    bt_gdb_modules[MODULES_MAX][2];

static PERSISTENT struct {
    uintptr_t start, end; /* of the executable's code, with libbacktick's somewhere inside */
    bool is_armed, has_landed;
} code;

void bt_gdb_land(void);
void bt_gdb_end(void);
void bt_gdb_write(void);

/* Their different bodies keep them from being folded into one. */
FOR_GDB __attribute__((noinline)) void bt_gdb_land(void)
{
    __asm__ volatile("nop" ::: "memory");
}

FOR_GDB __attribute__((noinline)) void bt_gdb_end(void)
{
    __asm__ volatile("nop; nop" ::: "memory");
}

FOR_GDB __attribute__((noinline)) void bt_gdb_write(void)
{
    __asm__ volatile("nop; nop; nop" ::: "memory");
}

void gdb_write_code(uint8_t *place, uint8_t byte)
{
    enum {
        BREAKPOINT = 0xcc
    };
    if ((job.flags & JOB_IN_GDB) != 0 && *place == BREAKPOINT) {
        bt_gdb_place = (uintptr_t)place;
        bt_gdb_byte = byte;
        bt_gdb_write();
        /* gdb clears it, unless the user has deleted our breakpoints. */
        if (bt_gdb_place == 0) {
            return;
        }
    }
    *place = byte;
}

static void find_code(void)
{
    const struct module *executable = &seat_home->space->modules.items[0];
    ELF_SEGMENTS_EACH(segment, executable->elf)
    {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0) {
            code.start = page_of(executable->bias + segment->p_vaddr);
            code.end = round_up(executable->bias + segment->p_vaddr + segment->p_memsz, PAGE_BYTES);
        }
    }
}

static void list_modules(void)
{
    bt_gdb_process = (uint64_t)SYSTEM_CALL(SYS_getpid, 0);
    bt_gdb_module_count = 0;
    ARRAY_EACH (module, &seat_current->space->modules) {
        if (bt_gdb_module_count < MODULES_MAX) {
            bt_gdb_modules[bt_gdb_module_count][0] = (uint64_t)image_descriptor(module->elf->image);
            bt_gdb_modules[bt_gdb_module_count++][1] = module->bias;
        }
    }
    for (size_t at = 0; at < gdb_thunks_count() && bt_gdb_module_count < MODULES_MAX; at++) {
        const long descriptor = gdb_thunks_describe(at);
        if (descriptor >= 0) {
            bt_gdb_modules[bt_gdb_module_count][0] = (uint64_t)descriptor;
            bt_gdb_modules[bt_gdb_module_count++][1] = 0;
        }
    }
}

static bool is_users(uintptr_t address)
{
    return address >= code.start && address < code.end && !site_is_ours(address);
}

static void arm(bool is_armed)
{
    find_code();
    region_protect((void *)code.start, code.end - code.start,
                   is_armed ? PROT_READ : PROT_READ | PROT_EXEC);
    region_protect((void *)site_library_start, site_library_end - site_library_start,
                   PROT_READ | PROT_EXEC);
    code.is_armed = is_armed;
}

void gdb_note_protection(void)
{
    if (code.is_armed) {
        arm(true);
    }
}

bool gdb_await_user_code(void)
{
    if (!code.has_landed && !code.is_armed) {
        arm(true);
    }
    return !code.has_landed;
}

void gdb_pause(bool pauses)
{
    static PERSISTENT bool was_armed;
    was_armed = pauses ? code.is_armed : was_armed;
    if (was_armed) {
        arm(!pauses);
    }
}

bool gdb_admit(const void *address, const greg_t *registers)
{
    if (!code.is_armed || !is_users((uintptr_t)address)) {
        return false;
    }
    arm(false);
    /* Properties and printers run after every tick, and are no part of it. */
    if (run.phase >= PHASE_ATOMIC) {
        code.has_landed = true;
        bt_gdb_address = (uintptr_t)address;
        bt_gdb_tick = run_tick();
        bt_gdb_wanted = job.gdb_tick;
        bt_gdb_is_call = machine_has_just_called(registers);
        list_modules();
        bt_gdb_land();
    }
    return true;
}

void gdb_end_run(bool is_wrong, const char *message, const uintptr_t *frames, size_t frame_count)
{
    arm(false);
    bt_gdb_address = 0;
    for (size_t at = frame_count; at-- > 0;) {
        bt_gdb_address = is_users(frames[at]) ? frames[at] : bt_gdb_address;
    }
    bt_gdb_tick = run_tick();
    bt_gdb_wanted = code.has_landed ? UINT64_MAX : job.gdb_tick;
    bt_gdb_is_wrong = is_wrong;
    bt_gdb_message = message;
    list_modules();
    bt_gdb_end();
    /* The user has deleted our breakpoints with their own. */
    if (is_wrong && !bt_gdb_was_told) {
        machine_break();
    }
}
