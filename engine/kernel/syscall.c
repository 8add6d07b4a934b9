#include "engine/kernel/syscall.h"

#include "engine/base/array.h"
#include "engine/core/run.h"
#include "engine/kernel/refusal.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/memory/sanitizer.h"
#include "engine/platform/gate.h"

#include <errno.h>

static const struct syscall_entry {
    syscall_handler *handler;
    /* Only an interposer may make it, since a trapped call cannot give up its task's turn. */
    bool blocks;
} table[] = {
#define ROW(name, handler, blocks) [SYS_##name] = {handler, blocks},
    SYSCALLS(ROW)};

static struct system_request serving;

void syscall_refuse(void)
{
    refusal_end_run(&serving, NULL);
}

void syscall_refuse_with(const char *advice)
{
    refusal_end_run(&serving, advice);
}

void syscall_need_interposer(void)
{
    if (serving.address != NULL) {
        syscall_refuse_with(
            "a raw system call cannot wait in virtual time, so call libc's function");
    }
}

static long serve(bt_site site, struct system_request request)
{
    serving = request;
    const struct syscall_entry *entry =
        (size_t)request.number < ARRAY_LENGTH(table) ? &table[request.number] : NULL;
    if (entry == NULL || entry->handler == NULL) {
        syscall_refuse();
    }
    if (entry->blocks) {
        syscall_need_interposer();
    }
    const bt_site outer = run.site;
    run.site = site;
    const long result = entry->handler(request.arguments);
    run.site = outer;
    return result;
}

long syscall_handle(long number, const long *arguments, const void *address)
{
    return serve(SITE_NONE, (struct system_request){number, arguments, address});
}

long syscall_result(long result)
{
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

long syscall_make(bt_site site, long number, const long *arguments)
{
    /* An interposer comes in front of ASan's own check of the buffer. */
    const bool fills = number == SYS_read || number == SYS_pread64;
    if (sanitizer_checks_addresses() && (fills || number == SYS_write || number == SYS_pwrite64)) {
        sanitizer_check((const void *)arguments[1], (size_t)arguments[2], fills);
    }
    return syscall_result(gate_is_closed()
                              ? serve(site, (struct system_request){number, arguments, NULL})
                              : system_call_with(number, arguments));
}
