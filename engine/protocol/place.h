/* A *place* is memory that a recording mentions. The worker knows where it is, and the supervisor
 * knows the program's variables and types, so they name it together.
 *
 * With JOB_NAMES_PLACES the worker sends a RECORD_PLACE, whose text is some clues. Any later text
 * may then hold a *mention*, which the supervisor replaces before anything else sees it:
 *
 *     MENTION_START  kind  the place's number  MENTION_MIDDLE  the worker's own words  MENTION_END
 *
 * Places count from 1, afresh in each job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define MENTION_START "\x1c\x1e"
#define MENTION_MIDDLE "\x1f"
#define MENTION_END "\x1d"

enum mention_kind {
    MENTION_NAME = 'n',
    MENTION_KEY = 'k',   /* a name that no other address has */
    MENTION_ASIDE = 'a', /* the name in brackets, or nothing */
    MENTION_VALUE =
        'v', /* the words are its bits as a signed number, and its type may know better */
};

/* In place of a size: the smallest object there that the user declared, and the largest. */
#define PLACE_SIZE_OF_LOCK 0
#define PLACE_SIZE_OF_WHOLE UINT64_MAX

enum clue_root {
    CLUE_GLOBAL,   /* `slot` is an address of the module's file */
    CLUE_FRAME,    /* an address in the frame */
    CLUE_REGISTER, /* DWARF's number for one */
};

enum {
    CLUE_DEPTH_MAX = 2
};

/* A way to the place from what may be a variable: `depth` times, follow the pointer and add the
 * next offset. */
struct place_clue {
    uint64_t root, slot;
    uint64_t module;
    uint64_t code, frame_end, frame_pointer,
        stack_pointer; /* of a frame; `code` is the file's own */
    uint64_t depth, offsets[CLUE_DEPTH_MAX];
    uint64_t
        may_index; /* the last pointer is the start of a heap block, and so maybe of an array */
};

/* Whether the text of a note tells of an access to memory: "read count: 1", "write count 1 -> 2".
 */
static inline bool note_is_access(const char *text)
{
    return strncmp(text, "read ", 5) == 0 || strncmp(text, "write ", 6) == 0 ||
           strncmp(text, "update ", 7) == 0;
}
