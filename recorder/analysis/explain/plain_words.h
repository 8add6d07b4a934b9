/* A decision as a sentence that needs no glossary. */
#pragma once

#include "formats/trace/trace.h"

/* Both append a clause with its lines, "reply#1 from n1 to bob is lost (store.c:134)", and move the
 * current tick. The result holds the program's own text. */
void plain_words_tell(struct trace *trace, uint64_t decision, struct text *out);
/* If the decision holds a thread up, this one goes on to what the others do meanwhile. A fault that
 * follows a tick gets what that tick did. */
void plain_words_tell_in_full(struct trace *trace, uint64_t decision, struct text *out);
/* The same for a tick: at most that many of its deeds, or else what kind of step it is. */
void plain_words_tell_tick(struct trace *trace, uint64_t number, size_t most, struct text *out);
