#include "formats/show/lines.h"

#include "formats/support/escape.h"

enum {
    BLOCK_SIZE = 1 << 16
};

static void write_block(struct lines *lines)
{
    const size_t size = lines->block.size;
    lines->failed =
        lines->failed || fwrite(text_string(&lines->block), 1, size, lines->stream) < size;
    text_truncate(&lines->block, 0);
}

void lines_put_bytes(struct lines *lines, const void *bytes, size_t size)
{
    text_append_bytes(&lines->block, bytes, size);
    if (lines->block.size >= BLOCK_SIZE) {
        write_block(lines);
    }
}

static void begin_next_line(struct lines *lines)
{
    lines_put_bytes(lines, "\n", 1);
    text_truncate(&lines->line, 0);
}

void lines_end(struct lines *lines)
{
    escape_for_terminal(&lines->block, text_string(&lines->line), lines->line.size);
    begin_next_line(lines);
}

void lines_end_unescaped(struct lines *lines)
{
    text_append_bytes(&lines->block, text_string(&lines->line), lines->line.size);
    begin_next_line(lines);
}

void lines_pad(struct lines *lines, size_t size)
{
    static const char spaces[] = "                ";
    while (lines->line.size < size) {
        const size_t missing = size - lines->line.size;
        text_append_bytes(&lines->line, spaces,
                          missing < sizeof spaces ? missing : sizeof spaces - 1);
    }
}

void lines_close(struct lines *lines)
{
    write_block(lines);
    text_free(&lines->line);
    text_free(&lines->scratch);
    text_free(&lines->block);
}
