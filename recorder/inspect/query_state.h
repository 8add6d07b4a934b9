/* The inside of a query session, for the query_* files. */
#pragma once

#include "engine/base/map.h"
#include "recorder/inspect/mi.h"
#include "recorder/inspect/query.h"
#include "recorder/inspect/travel.h"

/* What the names of our variables in gdb begin with. */
#define QUERY_ANCHOR "$anchor"

struct extent {
    uint64_t address, size;
};
typedef ARRAY(struct extent) extent_array;

struct query_session {
    struct trace *trace;
    const struct program *program;
    struct cancel cancel;
    struct inspector *inspector;
    struct stub *stub;
    struct mi *mi;

    /* What gdb believes. */
    bool is_stale;
    struct map threads; /* its number for each task */
    struct scope selected;

    /* gdb is given `supposed_bytes` for these extents, one after another. */
    const extent_array *supposed;
    const char *supposed_bytes;
    extent_array *reads; /* unless NULL, gets all that gdb reads */
};

/* Brings gdb up to date with the inspector, and has it look at this scope. */
bool query_select(struct query_session *session, struct scope scope, struct error *error);
/* Refuses what could have gdb do more than read the run. */
bool query_check_expression(const char *expression, struct error *error);
/* Whether the formatted expression gives a whole number. */
PRINTF_LIKE(4, 5)
bool query_number(struct query_session *session, struct scope scope, uint64_t *number,
                  const char *format, ...);
/* The first instruction of the scope's function, or 0 if that is not known. */
uint64_t query_entry(struct query_session *session, struct scope scope);
/* Whether the expression names an object in memory. */
bool query_locate(struct query_session *session, struct scope scope, const char *expression,
                  struct extent *extent);
/* As query_value, if these extents held these bytes. */
const char *query_suppose(struct query_session *session, struct scope scope, const char *expression,
                          const extent_array *extents, const char *bytes, struct pool *pool,
                          struct error *error);
/* Of a failed evaluation. Any other failure would be the same in the next frame, or is the answer.
 */
bool query_lacks_name(const struct error *error);
bool query_is_users_file(const char *path);
uint64_t query_space(struct query_session *session, uint64_t task);
/* For the passes of an instruction by one task, or by any if that is 0. */
struct probe query_pass_probe(struct query_session *session, uint64_t task, uint64_t code);

/* A moment to come back to, after work that moves. */
struct excursion {
    struct query_session *session;
    struct position start;
    bool stays; /* set it to remain where the work has led */
};
struct excursion excursion_begin(struct query_session *session);
/* For SCOPED. The way back cannot be cancelled. */
void excursion_end(struct excursion *excursion);
