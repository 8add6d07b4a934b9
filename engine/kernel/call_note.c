/* How a trace shows a system call: `write(4, "hello\n", 6) = 6`. */
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/socket_note.h"
#include "engine/kernel/user.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    BYTES_SHOWN = 48,
    STRING_SHOWN = 200
};

void call_append_bytes(const char *bytes, size_t size, size_t most, struct text *out)
{
    text_append(out, "\"");
    for (size_t at = 0; at < MIN(size, most); at++) {
        static const char plain[] = "\n\r\t\"\\";
        const char *escaped = bytes[at] == '\0' ? NULL : strchr(plain, bytes[at]);
        if (escaped != NULL) {
            text_format(out, "\\%c", "nrt\"\\"[escaped - plain]);
        } else {
            text_format(out, bytes[at] >= ' ' && bytes[at] <= '~' ? "%c" : "\\x%02x",
                        (unsigned char)bytes[at]);
        }
    }
    text_append(out, size > most ? "\"..." : "\"");
}

static void append_memory(long start, size_t size, size_t most, bool is_string, struct text *out)
{
    const size_t readable = user_measure(start, MIN(size, most + 1), PROT_READ);
    size = is_string && readable > 0 ? strnlen((const char *)start, readable) : readable;
    if (readable == 0 && (is_string || start == 0)) {
        text_append(out, start == 0 ? "NULL" : "a bad address");
    } else {
        call_append_bytes((const char *)start, size, most, out);
    }
}

static void append_argument(char kind, const long *argument, long result, struct text *out)
{
    if (kind == 'b' || kind == 'r') {
        append_memory(*argument, (size_t)(kind == 'b' ? argument[1] : MAX(result, 0)), BYTES_SHOWN,
                      false, out);
    } else if (kind == 's') {
        append_memory(*argument, SIZE_MAX, STRING_SHOWN, true, out);
    } else if (kind == 'S' && sigabbrev_np((int)*argument) != NULL) {
        text_format(out, "SIG%s", sigabbrev_np((int)*argument));
    } else if (strchr(SOCKET_NOTE_KINDS, kind) != NULL) {
        socket_note_argument(kind, argument, result, out);
    } else if (kind == 'x') {
        text_format(out, "%#x", (unsigned)*argument);
    } else {
        text_format(out, "%ld", kind == 'l' ? *argument : (int)*argument);
    }
    const struct open_file *file = kind == 'f' ? descriptors_find(*argument) : NULL;
    if (file != NULL) {
        text_format(out, " <%s>", open_file_label(file));
    }
}

void call_note(const struct syscall *row, const long *arguments, long result)
{
    SCOPED(text_free) struct text text = {0};
    text_format(&text, "%s(", row->name);
    const size_t start = text.size;
    for (size_t at = 0; row->shown[at] != '\0'; at++) {
        if (row->shown[at] != '-') {
            text_append(&text, text.size == start ? "" : ", ");
            append_argument(row->shown[at], &arguments[at], result, &text);
        }
    }
    if (result <= -CALL_RESTART && result >= -CALL_INTERRUPTED) {
        text_append(&text, ") is interrupted");
    } else if (result < 0 && strerrorname_np((int)-result) != NULL) {
        text_format(&text, "): %s", strerrorname_np((int)-result));
    } else {
        text_format(&text, ") = %ld", result);
    }
    EMIT_NOTE("%s", text.bytes);
}
