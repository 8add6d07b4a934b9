/* The hook verbs, and their operands as a script gives them. A step of a script has one or more
 * parts, each a verb for one point and each a RECORD_SCRIPT_STEP.
 *
 * Only the worker knows a point's type, so an operand travels as the shape of its YAML: `[` and `]`
 * round a list, `{` and `}` round keys and values by turns, `~` for a null, and for any other
 * scalar its size in decimal, a colon and its bytes. {id: 7} is "{2:id1:7}". */
#pragma once

#include "engine/base/text.h"
#include "engine/include/backtick_detail.h"

#include <string.h>

enum {
    VERB_COUNT = BT_VERB_PAUSE_UNTIL_VERSIONS + 1
};

/* In the order of enum bt_verb. */
static const char *const verb_words[VERB_COUNT] = {"release",
                                                   "release_values",
                                                   "release_all",
                                                   "release_empty",
                                                   "reveal",
                                                   "reveal_next",
                                                   "reveal_latest",
                                                   "keep",
                                                   "next",
                                                   "order",
                                                   "pause",
                                                   "resume",
                                                   "auto_pause",
                                                   "pause_until_count",
                                                   "pause_until_versions"};

enum operand {
    OPERAND_NONE,
    OPERAND_COUNT,
    OPERAND_ONE,
    OPERAND_LIST
};

static const enum operand verb_operands[VERB_COUNT] = {
    [BT_VERB_RELEASE] = OPERAND_COUNT,
    [BT_VERB_RELEASE_VALUES] = OPERAND_LIST,
    [BT_VERB_REVEAL] = OPERAND_ONE,
    [BT_VERB_NEXT] = OPERAND_ONE,
    [BT_VERB_ORDER] = OPERAND_LIST,
    [BT_VERB_PAUSE_UNTIL_COUNT] = OPERAND_COUNT,
    [BT_VERB_PAUSE_UNTIL_VERSIONS] = OPERAND_COUNT,
};

enum piece_kind {
    PIECE_END = '\0', /* or whatever is not a piece */
    PIECE_SCALAR = ':',
    PIECE_NULL = '~',
    PIECE_LIST = '[',
    PIECE_LIST_END = ']',
    PIECE_MAPPING = '{',
    PIECE_MAPPING_END = '}',
};

struct piece {
    enum piece_kind kind;
    const char *bytes; /* of a scalar, with no NUL after them */
    size_t size;
};

/* Moves `*rest` past its first piece. Safe on any string. */
static inline struct piece piece_take(const char **rest)
{
    const char *at = *rest;
    if (*at != '\0' && strchr("~[]{}", *at) != NULL) {
        *rest = at + 1;
        return (struct piece){(enum piece_kind)at[0], "", 0};
    }
    size_t size = 0;
    for (; *at >= '0' && *at <= '9'; at++) {
        size = size * 10 + (size_t)(*at - '0');
    }
    if (*at != ':' || size > INT32_MAX || strnlen(at + 1, size) < size) {
        return (struct piece){PIECE_END, "", 0};
    }
    *rest = at + 1 + size;
    return (struct piece){PIECE_SCALAR, at + 1, size};
}

/* Appends the next value in YAML's flow style, with `spell` for each scalar. */
static inline void operand_print(const char **rest, void (*spell)(struct piece, struct text *),
                                 struct text *out)
{
    /* A bit for each open collection: whether it is a mapping, and whether it is within a pair. */
    uint64_t mappings = 0;
    uint64_t pairs = 0;
    size_t depth = 0;
    bool is_first = true;
    do {
        const struct piece piece = piece_take(rest);
        if (piece.kind == PIECE_END) {
            return;
        }
        const bool closes = piece.kind == PIECE_LIST_END || piece.kind == PIECE_MAPPING_END;
        if (!closes) {
            text_append(out, is_first ? "" : (pairs & 1) != 0 ? ": " : ", ");
            pairs ^= mappings & 1;
        }
        is_first = piece.kind == PIECE_LIST || piece.kind == PIECE_MAPPING;
        if (piece.kind == PIECE_SCALAR) {
            spell(piece, out);
        } else {
            text_append(out, piece.kind == PIECE_NULL ? "null" : (char[]){(char)piece.kind, '\0'});
        }
        if (is_first) {
            mappings = mappings << 1 | (piece.kind == PIECE_MAPPING);
            pairs <<= 1;
            depth++;
        } else if (closes && depth > 0) {
            mappings >>= 1;
            pairs >>= 1;
            depth--;
        }
    } while (depth > 0);
}
