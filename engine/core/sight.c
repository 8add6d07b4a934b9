#include "engine/core/sight.h"

#include "engine/platform/region.h"

RARELY_WRITTEN void (*sight_accountant)(void);
