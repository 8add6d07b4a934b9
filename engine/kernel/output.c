/* Both streams stay unbuffered, so each write through libc is a trap. The common functions have
 * interposers that spare it. For any other stream they call their nearest relative in libc. */
#include "engine/kernel/output.h"

#include "engine/core/trace_emit.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/memory/sanitizer.h"
#include "engine/platform/gate.h"
#include "engine/platform/region.h"

#include <stdio.h>
#include <unistd.h>

/* Named so that neither the compiler nor libc's headers turn one into another. */
int real_setvbuf(FILE *stream, char *buffer, int mode, size_t size) __asm__("_IO_setvbuf");
size_t real_fwrite(const void *items, size_t size, size_t count,
                   FILE *stream) __asm__("_IO_fwrite");
int real_vfprintf(FILE *stream, const char *format, va_list arguments) __asm__("vfprintf");
int put_character(int character) __asm__("putchar");
PRINTF_LIKE(2, 3) int checked_printf(int level, const char *format, ...) __asm__("__printf_chk");
PRINTF_LIKE(3, 4)
int checked_fprintf(FILE *stream, int level, const char *format, ...) __asm__("__fprintf_chk");

static FILE *standard_output, *standard_error;
static bool is_finishing;

void output_start(void)
{
    standard_output = stdout;
    standard_error = stderr;
    fflush(NULL);
    real_setvbuf(stdout, NULL, _IONBF, 0);
    real_setvbuf(stderr, NULL, _IONBF, 0);
}

void output_write(int descriptor, const char *bytes, size_t size)
{
    if (run.phase == PHASE_OBSERVER && !is_finishing) {
        return;
    }
    /* What bt_allow prints may well differ from run to run. */
    if (run.phase != PHASE_OBSERVER && gate_is_closed()) {
        run_note(hash_bytes(bytes, size, 0));
    }
    emit_output(descriptor == STDOUT_FILENO ? EVENT_STDOUT : EVENT_STDERR, bytes, size);
}

static void flush_all(void *unused)
{
    (void)unused;
    fflush(NULL);
}

void output_finish(void)
{
    if (emit_is_on()) {
        is_finishing = true;
        run_observer_call(flush_all, NULL);
    }
}

static bool is_traced(FILE *stream)
{
    return run.phase != PHASE_OUTSIDE && (stream == standard_output || stream == standard_error) &&
           stream->_fileno == (stream == standard_output ? STDOUT_FILENO : STDERR_FILENO);
}

static size_t put(FILE *stream, const void *items, size_t size, size_t count)
{
    if (sanitizer_checks_addresses()) {
        sanitizer_check(items, size * count, false);
    }
    if (!is_traced(stream) || size * count == 0) {
        return real_fwrite(items, size, count, stream);
    }
    const long arguments[] = {stream->_fileno, (long)items, (long)(size * count)};
    return syscall_result(files_write(arguments)) < 0 ? 0 : count;
}

PRINTF_LIKE(2, 0) static int print(FILE *stream, const char *format, va_list arguments)
{
    if (!is_traced(stream)) {
        return real_vfprintf(stream, format, arguments);
    }
    char line[256];
    va_list again;
    va_copy(again, arguments);
    const int size = vsnprintf(line, sizeof line, format, arguments);
    if (size >= (int)sizeof line) {
        SCOPED(text_free) struct text text = {0};
        text_format_list(&text, format, again);
        put(stream, text.bytes, 1, text.size);
    } else if (size > 0) {
        put(stream, line, 1, (size_t)size);
    }
    va_end(again);
    return size;
}

#define PRINT(stream, format)                                                                      \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const int size = print(stream, format, arguments);                                             \
    va_end(arguments);                                                                             \
    return size

INTERPOSER int printf(const char *restrict format, ...)
{
    PRINT(stdout, format);
}

INTERPOSER int fprintf(FILE *restrict stream, const char *restrict format, ...)
{
    PRINT(stream, format);
}

INTERPOSER int checked_printf(int level, const char *format, ...)
{
    (void)level;
    PRINT(stdout, format);
}

INTERPOSER int checked_fprintf(FILE *stream, int level, const char *format, ...)
{
    (void)level;
    PRINT(stream, format);
}

PRINTF_LIKE(1, 2) static int print_out(const char *format, ...)
{
    PRINT(stdout, format);
}

INTERPOSER int puts(const char *line)
{
    return print_out("%s\n", line);
}

INTERPOSER int put_character(int character)
{
    const unsigned char byte = (unsigned char)character;
    return put(stdout, &byte, 1, 1) == 1 ? byte : EOF;
}

INTERPOSER int fputs(const char *restrict text, FILE *restrict stream)
{
    const size_t size = strlen(text);
    return put(stream, text, 1, size) == size ? 1 : EOF;
}

INTERPOSER size_t fwrite(const void *restrict items, size_t size, size_t count,
                         FILE *restrict stream)
{
    return put(stream, items, size, count);
}

static int set_buffer(FILE *stream, char *buffer, int mode, size_t size)
{
    return is_traced(stream) ? 0 : real_setvbuf(stream, buffer, mode, size);
}

INTERPOSER int setvbuf(FILE *restrict stream, char *restrict buffer, int mode, size_t size)
{
    return set_buffer(stream, buffer, mode, size);
}

INTERPOSER void setbuffer(FILE *restrict stream, char *restrict buffer, size_t size)
{
    set_buffer(stream, buffer, buffer == NULL ? _IONBF : _IOFBF, size);
}

INTERPOSER void setbuf(FILE *restrict stream, char *restrict buffer)
{
    set_buffer(stream, buffer, buffer == NULL ? _IONBF : _IOFBF, BUFSIZ);
}

INTERPOSER void setlinebuf(FILE *stream)
{
    set_buffer(stream, NULL, _IOLBF, 0);
}
