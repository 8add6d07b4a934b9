#include "recorder/lint/tokens.h"

#include <string.h>

bool token_is(const struct token *token, const char *text)
{
    return strncmp(token->text, text, token->size) == 0 && text[token->size] == '\0';
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

bool is_word_character(char character)
{
    const int letter = character | 0x20;
    return (letter >= 'a' && letter <= 'z') || is_digit(character) || character == '_' ||
           character == '$' || (unsigned char)character >= 0x80;
}

static size_t line_end_size(const char *at)
{
    return at[0] == '\r' ? 1U + (at[1] == '\n') : at[0] == '\n';
}

static void join_continued_lines(struct lexed_source *source, const char *at)
{
    at += strncmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    array_push(&source->line_starts, 0);
    while (*at != '\0') {
        const size_t plain = strcspn(at, "\\\r\n");
        text_append_bytes(&source->spliced, at, plain);
        at += plain;
        /* Compilers let blanks follow the backslash of a continuation. */
        const char *end = *at == '\\' ? at + 1 + strspn(at + 1, " \t") : at;
        if (line_end_size(end) > 0) {
            text_append(&source->spliced, end == at ? "\n" : "");
            array_push(&source->line_starts, source->spliced.size);
            at = end + line_end_size(end);
        } else if (*at == '\\') {
            text_append_bytes(&source->spliced, at++, 1);
        }
    }
}

/* A quote that is never closed, as in `#error don't`, ends with its line. */
static const char *past_quoted(const char *at)
{
    const char quote = *at++;
    while (*at != quote && *at != '\n' && *at != '\0') {
        at += at[0] == '\\' && at[1] != '\0' ? 2 : 1;
    }
    return at + (*at == quote);
}

static struct token token_at(const char *start)
{
    enum token_kind kind = TOKEN_PUNCTUATION;
    const char *end = start + (start[0] == '-' && start[1] == '>' ? 2 : 1);
    if (start[0] == '/' && start[1] == '/') {
        kind = TOKEN_COMMENT;
        end = strchrnul(start, '\n');
    } else if (start[0] == '/' && start[1] == '*') {
        kind = TOKEN_COMMENT;
        end = strstr(start + 2, "*/");
        end = end == NULL ? strchr(start, '\0') : end + 2;
    } else if (*start == '"' || *start == '\'') {
        kind = *start == '"' ? TOKEN_STRING : TOKEN_CONSTANT;
        end = past_quoted(start);
    } else if (is_word_character(*start)) {
        kind = is_digit(*start) ? TOKEN_CONSTANT : TOKEN_WORD;
        while (is_word_character(*end) ||
               (kind == TOKEN_CONSTANT && *end == '\'' && is_word_character(end[1]))) {
            end++;
        }
    }
    return (struct token){.kind = kind, .size = (uint32_t)(end - start), .text = start};
}

static void add_edges(struct lexed_source *source, size_t count)
{
    while (count-- > 0) {
        array_push(&source->tokens, (struct token){.kind = TOKEN_EDGE, .text = ""});
    }
}

enum line_state {
    LINE_START,
    LINE_CODE,
    LINE_DIRECTIVE,
    LINE_IGNORED,
    LINE_MACRO_NAME,
    LINE_MACRO_BODY,
};

static enum line_state add_token(struct lexed_source *source, struct token token,
                                 enum line_state state)
{
    if (token.kind == TOKEN_COMMENT) {
        array_push(&source->comments, token);
        return state;
    }
    if (state == LINE_START && token_is(&token, "#")) {
        return LINE_DIRECTIVE;
    }
    if (state == LINE_DIRECTIVE || state == LINE_IGNORED) {
        return state == LINE_DIRECTIVE && token_is(&token, "define") ? LINE_MACRO_NAME
                                                                     : LINE_IGNORED;
    }
    if (state == LINE_MACRO_NAME) {
        add_edges(source, 1);
        token.kind = TOKEN_MACRO_NAME;
    }
    array_push(&source->tokens, token);
    return state >= LINE_MACRO_NAME ? LINE_MACRO_BODY : LINE_CODE;
}

/* The arms of an #if may each open a bracket, so some are left without a partner. */
static void pair_brackets(struct lexed_source *source)
{
    struct token *tokens = source->tokens.items;
    uint32_t open = 0;
    for (uint32_t at = 0; at < source->tokens.count; at++) {
        tokens[at].enclosing = open;
        const char character = tokens[at].text[0];
        if (character == '(' || character == '{') {
            open = at;
        } else if (character == ')' || character == '}') {
            if (tokens[open].text[0] == (character == ')' ? '(' : '{')) {
                tokens[open].partner = at;
                tokens[at].partner = open;
            }
            open = tokens[open].enclosing;
        }
    }
}

void source_read(struct lexed_source *source, const struct text *contents)
{
    *source = (struct lexed_source){0};
    join_continued_lines(source, text_string(contents));
    text_append(&source->spliced, "\n");
    add_edges(source, TOKENS_MARGIN);
    enum line_state state = LINE_START;
    for (const char *at = source->spliced.bytes; *at != '\0';) {
        if (*at == '\n') {
            add_edges(source, state == LINE_MACRO_BODY);
            state = LINE_START;
        }
        if ((unsigned char)*at <= ' ') {
            at++;
        } else {
            const struct token token = token_at(at);
            state = add_token(source, token, state);
            at += token.size;
        }
    }
    add_edges(source, TOKENS_MARGIN);
    pair_brackets(source);
}

struct position source_position(const struct lexed_source *source, const char *text)
{
    const size_t offset = (size_t)(text - source->spliced.bytes);
    size_t low = 0;
    for (size_t high = source->line_starts.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(source->line_starts.items[middle] <= offset ? &low : &high) = middle;
    }
    return (struct position){low + 1, offset - source->line_starts.items[low] + 1};
}

void source_free(struct lexed_source *source)
{
    text_free(&source->spliced);
    array_free(&source->line_starts);
    array_free(&source->tokens);
    array_free(&source->comments);
}
