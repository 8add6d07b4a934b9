/* What a run depends on besides its program. Traces and scripts both carry one. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/text.h"
#include "engine/protocol/limits.h"
#include "engine/protocol/option.h"
#include "engine/protocol/script_step.h"
#include "engine/protocol/words.h"

/* None of these types owns its strings; whatever holds one says how long they last. */

/* The value of one axis, as RECORD_AXIS spells it. */
struct choice {
    const char *axis, *value;
};
typedef ARRAY(struct choice) choice_array;

/* One point's verb in a step of a script. */
struct script_step {
    const char *point;
    enum bt_verb verb;
    uint64_t count;
    const char
        *operand; /* as protocol/script_step.h spells it; empty unless the verb takes values */
    uint32_t line;
    bool joins; /* it is in the same YAML step as the one before */
};
typedef ARRAY(struct script_step) script_step_array;

/* What a message's delay is drawn by (models/network/transit.h). */
enum delay_rule {
    DELAYS_BY_CAUSE,
    DELAYS_BY_NUMBER,
    DELAYS_OF_FORMAT_1, /* by number, and a message overtakes with no pin. Only in scripts. */
    DELAY_RULE_COUNT
};
static const char *const delay_rule_words[DELAY_RULE_COUNT] = {"by_cause", "by_number", "format_1"};

struct scenario {
    const char *test;
    uint64_t seed;
    choice_array choices;
    struct limits limits;
    script_step_array script_steps;
    const char *steps_path;       /* of the script that the steps came from */
    enum race_points race_points; /* that the program has, or that a script needs */
    const char *ignored;          /* the rules to ignore, one on each line */
    /* Where plain accesses are points: keys in hex, each followed by a space. May be NULL, or
     * SHARED_SITES_ALL. */
    const char *shared_sites;
    /* More that are points: lines of an occurrence, a space and an act's name. May be NULL. */
    const char *named_accesses;
    bool compares_output; /* with that of the plain run */
    enum delay_rule delays;
    /* Faults that the test does not offer. Each is two lines: an occurrence, a space and a point's
     * name, and then the fault. May be NULL. */
    const char *injections;
};

/* One decision or one ordering, fixed by name. RECORD_PIN gives the meaning of each field. */
struct pin {
    const char *name;
    uint64_t occurrence, part;
    const char *value; /* NULL in an ordering */
    uint64_t pick;
    const char *rival; /* NULL unless it is an ordering */
    uint64_t rival_occurrence;
    unsigned flags;      /* enum pin_flag */
    const char *comment; /* what happened, for a reader; may be NULL */
    uint32_t line;       /* in the script it came from, or 0 */
    uint64_t tick;       /* in the trace it came from, or 0 */
};
typedef ARRAY(struct pin) pin_array;

/* What comes before the rival. */
#define PIN_BEFORE "before "
#define PIN_BEGINS_BEFORE "begins before "

struct pool;

/* The limits of a trace or a script of this format that states none. */
struct limits scenario_standard_limits(uint64_t format);

static inline enum delay_rule scenario_standard_delays(uint64_t format)
{
    return format == 1 ? DELAYS_OF_FORMAT_1 : DELAYS_BY_CAUSE;
}

/* "retries=1, fault=timeout" */
void scenario_describe_leaf(const struct scenario *scenario, struct text *out);
/* "count#2", or with a part "requests#2.3" */
void occurrence_describe(const char *name, uint64_t occurrence, uint64_t part, struct text *out);
/* "count#2: reveal 1", "second#1: before first#2", "a->b ping#2 overtakes ping#1" */
void pin_describe(const struct pin *pin, struct text *out);

/* What comes before its colon, and after. */
void pin_describe_subject(const struct pin *pin, struct text *out);
void pin_describe_value(const struct pin *pin, struct text *out);

/* A copy whose strings are in `pool`. */
struct pin pin_copy(const struct pin *pin, struct pool *pool);

/* Whether any names an act. `pins` may be NULL. */
bool pins_have_acts(const pin_array *pins);

/* The plain accesses that they name, as a scenario holds them. */
const char *pins_list_accesses(const pin_array *pins, struct pool *pool);

/* Returns a scenario's `injections`, which may be NULL, with those that the pins ask for added. */
const char *pins_add_injections(const pin_array *pins, const char *injections, struct pool *pool);

/* OPTION_BARE for an ordering. */
static inline enum option_verb pin_verb(const struct pin *pin)
{
    return pin->value == NULL ? OPTION_BARE : option_parse(pin->value).verb;
}

static inline bool pin_is_draw(const struct pin *pin)
{
    const enum option_verb verb = pin_verb(pin);
    return verb == OPTION_DRAW || verb == OPTION_DELAY;
}

/* Whether it says that a message overtakes, or that it does not. */
static inline bool pin_is_of_overtaking(const struct pin *pin)
{
    const enum option_verb verb = pin_verb(pin);
    return verb == OPTION_OVERTAKES || verb == OPTION_FOLLOWS;
}
