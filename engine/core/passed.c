#include "engine/core/passed.h"

#include "engine/base/map.h"

bool passed_is_noted;
static struct map ends; /* by key: one more than the latest occurrence */

void passed_note(uint64_t key, uint64_t occurrence)
{
    if (!passed_has(key, occurrence)) {
        map_put(&ends, key, MAP_NUMBER(occurrence + (occurrence < UINT64_MAX)));
    }
}

bool passed_has(uint64_t key, uint64_t occurrence)
{
    return occurrence < map_get(&ends, key).number;
}
