/* A tick may enter the user's code by a call, a return or a callback. Taking away the right to
 * execute that code finds the first instruction however it is reached. */
#include "engine/core/gdb.h"

#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/symbols.h"

#include <link.h>
#include <sys/mman.h>

extern const ElfW(Ehdr) program_header __asm__("__ehdr_start");

#define FOR_GDB __attribute__((used, visibility("default")))

/* gdb reads and writes these by name. */
FOR_GDB PERSISTENT volatile uint64_t bt_gdb_address, bt_gdb_tick, bt_gdb_wanted, bt_gdb_is_call;
FOR_GDB PERSISTENT volatile uint64_t bt_gdb_is_wrong, bt_gdb_was_told;
FOR_GDB PERSISTENT const char *volatile bt_gdb_message;

static PERSISTENT struct {
    uintptr_t start, end; /* of the program's code, with the engine's somewhere inside */
    bool is_armed, has_landed;
} code;

void bt_gdb_land(void);
void bt_gdb_end(void);

/* Their different bodies keep the two from being folded into one. */
FOR_GDB __attribute__((noinline)) void bt_gdb_land(void)
{
    __asm__ volatile("nop" ::: "memory");
}

FOR_GDB __attribute__((noinline)) void bt_gdb_end(void)
{
    __asm__ volatile("nop; nop" ::: "memory");
}

static void find_code(void)
{
    const ElfW(Phdr) *headers =
        (const ElfW(Phdr) *)((uintptr_t)&program_header + program_header.e_phoff);
    const uintptr_t bias = symbols_load_bias();
    for (const ElfW(Phdr) *header = headers; header < headers + program_header.e_phnum; header++) {
        if (header->p_type == PT_LOAD && (header->p_flags & PF_X) != 0) {
            code.start = (bias + header->p_vaddr) / PAGE_BYTES * PAGE_BYTES;
            code.end = round_up(bias + header->p_vaddr + header->p_memsz, PAGE_BYTES);
        }
    }
}

static bool is_users(uintptr_t address)
{
    return address >= code.start && address < code.end && !site_is_in_engine(address);
}

static void arm(bool is_armed)
{
    find_code();
    const int protection = is_armed ? PROT_READ : PROT_READ | PROT_EXEC;
    region_protect((void *)code.start, (uintptr_t)engine_code_start - code.start, protection);
    region_protect(engine_code_end, code.end - (uintptr_t)engine_code_end, protection);
    code.is_armed = is_armed;
}

bool gdb_await_user_code(void)
{
    if (!code.has_landed && !code.is_armed) {
        arm(true);
    }
    return !code.has_landed;
}

bool gdb_admit(const void *address, const ucontext_t *context)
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
        bt_gdb_is_call = machine_has_just_called(context);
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
    bt_gdb_end();
    /* The user has deleted our breakpoints with their own. */
    if (is_wrong && !bt_gdb_was_told) {
        machine_break();
    }
}
