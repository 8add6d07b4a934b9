/* C source as tokens, before preprocessing. Any bytes are accepted: what is not C comes out as
 * punctuation. Of the directives only #define gives tokens, between two TOKEN_EDGEs. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/text.h"

#include <stdbool.h>

enum token_kind {
    TOKEN_EDGE, /* of the file or of a macro's definition */
    TOKEN_WORD,
    TOKEN_STRING,
    TOKEN_CONSTANT,
    TOKEN_PUNCTUATION, /* one character, or -> */
    TOKEN_MACRO_NAME,
    TOKEN_COMMENT,
};

struct token {
    enum token_kind kind;
    uint32_t size;
    const char *text; /* within `spliced` */
    /* Indexes in `tokens`, or 0: a bracket's other half, and the innermost bracket that is open. */
    uint32_t partner, enclosing;
};

enum {
    /* There are so many edges at each end, so that a reader may look about without checking. */
    TOKENS_MARGIN = 3
};

struct lexed_source {
    struct text spliced;       /* without continuations, and with \n at each line's end */
    ARRAY(size_t) line_starts; /* where in that each line of the file begins */
    ARRAY(struct token) tokens, comments;
};

/* From 1. Columns count bytes. */
struct position {
    size_t line, column;
};

void source_read(struct lexed_source *source, const struct text *contents);
struct position source_position(const struct lexed_source *source, const char *text);
void source_free(struct lexed_source *source);

bool token_is(const struct token *token, const char *text);
bool is_word_character(char character);
