#include "tests/fuzz/fuzz.h"

#include <assert.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

const char *fuzz_file(const char *name, const void *bytes, size_t size)
{
    const int file = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const bool written =
        write(file, bytes, size) == (ssize_t)size && ftruncate(file, (off_t)size) == 0;
    assert(written);
    close(file);
    return name;
}

static ssize_t check_text(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    for (size_t at = 0; at < size; at++) {
        assert((unsigned char)bytes[at] >= ' ' || bytes[at] == '\n');
    }
    return (ssize_t)size;
}

FILE *fuzz_terminal(void)
{
    static FILE *stream;
    if (stream == NULL) {
        stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_text});
        setvbuf(stream, NULL, _IONBF, 0);
    }
    return stream;
}
