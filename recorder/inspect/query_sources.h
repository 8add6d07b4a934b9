/* Which memory an expression's value comes from. */
#pragma once

#include "recorder/inspect/query_state.h"

/* The call whose frame holds an address. */
struct activation {
    uint64_t task; /* 0 if the address is on no stack */
    uint64_t entry, return_address;
    uint64_t top; /* the stack pointer before the call, and after it */
};

struct sources {
    uint64_t space;
    extent_array watched;
    extent_array fixed;           /* read only to find the object, or on a stack */
    bool is_object;               /* the first of `watched` is what the expression names */
    struct activation activation; /* of that object */
};

bool sources_find(struct query_session *session, struct scope scope, const char *expression,
                  struct sources *sources, struct error *error);
/* Watches those of these reads that are new. Returns whether there were any. */
bool sources_add(struct sources *sources, const extent_array *reads);
/* Appends a probe for each watched extent. Fails if they are too many or too large. */
bool sources_list_probes(const struct sources *sources, enum probe_kind kind, probe_array *probes,
                         struct error *error);
void sources_free(struct sources *sources);
