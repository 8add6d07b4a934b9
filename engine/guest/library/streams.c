/* stdio, for nodes that share it. */
#include "engine/base/array.h"
#include "engine/guest/interpose.h"
#include "engine/guest/library/library.h"
#include "engine/protocol/gate.h"

#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

FILE *first_stream(void) __asm__("_IO_iter_begin");

static FILE *standard_output, *standard_error;

void streams_start(void)
{
    standard_output = stdout;
    standard_error = stderr;
    REAL(setvbuf)(stdout, NULL, _IONBF, 0);
}

static int set_buffer(FILE *stream, char *buffer, int mode, size_t size)
{
    const bool is_traced = (stream == standard_output && fileno(stream) == STDOUT_FILENO) ||
                           (stream == standard_error && fileno(stream) == STDERR_FILENO);
    return is_traced ? 0 : REAL(setvbuf)(stream, buffer, mode, size);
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

/* libc's would write the line and its end apart. */
INTERPOSER int puts(const char *line)
{
    return fprintf(stdout, "%s%c", line, '\n');
}

int streams_flush(void)
{
    int result = 0;
    for (FILE *stream = first_stream(); stream != NULL; stream = stream->_chain) {
        if (__fpending(stream) > 0 && !gate_is_foreign(stream->_fileno) &&
            REAL(fflush)(stream) != 0) {
            result = EOF;
        }
    }
    return result;
}

bool streams_have_buffers(void)
{
    for (FILE *stream = first_stream(); stream != NULL; stream = stream->_chain) {
        if (__fbufsize(stream) > 1 || __fpending(stream) > 0) {
            return true;
        }
    }
    return false;
}

/* Those that had met an error or their end. If there are more, the rest keep their flags too. */
static struct {
    const FILE *items[16];
    size_t count;
} flagged;

static bool has_flags(FILE *stream)
{
    return ferror_unlocked(stream) != 0 || feof_unlocked(stream) != 0;
}

void streams_note_flags(void)
{
    for (FILE *stream = first_stream(); stream != NULL; stream = stream->_chain) {
        if (has_flags(stream) && flagged.count < ARRAY_LENGTH(flagged.items)) {
            flagged.items[flagged.count++] = stream;
        }
    }
}

void streams_put_back_flags(void)
{
    for (FILE *stream = first_stream(); stream != NULL; stream = stream->_chain) {
        bool is_new = has_flags(stream) && flagged.count < ARRAY_LENGTH(flagged.items);
        for (size_t at = 0; is_new && at < flagged.count; at++) {
            is_new = flagged.items[at] != stream;
        }
        if (is_new) {
            clearerr_unlocked(stream);
        }
    }
    /* Only if it differs, which most often spares putting its page back. */
    if (flagged.count != 0) {
        memset(&flagged, 0, sizeof flagged);
    }
}

INTERPOSER int fflush(FILE *stream)
{
    if (stream == NULL) {
        return streams_flush();
    }
    gate_file_call(SITE_OF_CALLER, stream->_fileno, NULL);
    return REAL(fflush)(stream);
}
