/* Follows the job's pins. RECORD_PIN in protocol/record.h says what each means. */
#pragma once

#include "engine/protocol/operation.h"

#include "engine/core/decide.h"

struct actor;

/* Reads the pins of a new search. */
void pins_load(void);
void pins_begin_run(uint64_t search_seed);
/* Writes a RECORD_FATE for each pin: whether the last run followed it. */
void pins_report(void);

/* Call it for each new name. Returns whether it is *pinned*: a pin uses it, or acts are being
 * followed (acts.h). */
bool pins_note_name(uint64_t key);

/* For a point with a pinned name. Returns true, having set `*pick`, if a pin answers it. When the
 * pick is settled already, a pin can only agree with it or be prevented. */
bool pins_answer(const struct point *point, bool is_settled, uint64_t *pick);

bool pins_exist(void);
/* Whether any names an occurrence of passed.h. */
bool pins_were_passed(void);

bool pins_order_ticks(void);
/* The option of a `schedule` decision to take in place of `pick`. */
uint64_t pins_redirect(uint64_t pick);
/* For an actor with a pinned name. */
void pins_note_ready(struct actor *actor);
void pins_note_tick(const struct actor *actor);
