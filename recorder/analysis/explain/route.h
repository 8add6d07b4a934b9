/* The name of a message, and of each point that decides its fate: "from->to label". */
#pragma once

#include "engine/protocol/act.h"

struct route {
    struct act_part from, to;
    const char *label;
};

static inline bool route_parse(const char *name, struct route *route)
{
    const char *arrow = strstr(name, "->");
    const char *space = arrow == NULL ? NULL : strchr(arrow, ' ');
    if (space != NULL) {
        *route = (struct route){
            {name, (int)(arrow - name)}, {arrow + 2, (int)(space - arrow - 2)}, space + 1};
    }
    return space != NULL;
}
