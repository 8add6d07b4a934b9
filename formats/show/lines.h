/* Output by the million lines: built in place, and written in large blocks. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>
#include <stdio.h>

/* Set `stream` and zero the rest. A failed write is left for the stream's owner to report. */
struct lines {
    FILE *stream;
    struct text line;    /* the one being built */
    struct text scratch; /* for the user of the lines */
    struct text block;
    bool failed; /* there is no use in going on */
};

/* Ends the line, which stays text on a terminal whatever it holds. */
void lines_end(struct lines *lines);
/* Ends a line that is already safe to show. */
void lines_end_unescaped(struct lines *lines);
/* Adds bytes that are no line. */
void lines_put_bytes(struct lines *lines, const void *bytes, size_t size);
/* Appends spaces until the line has `size` bytes. */
void lines_pad(struct lines *lines, size_t size);
/* Writes what is left, and frees the buffers. */
void lines_close(struct lines *lines);
