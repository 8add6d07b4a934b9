/* A slot's real mappings. Only pages.c needs these. */
#pragma once

#include "engine/memory/area.h"

struct slot;

/* Either area may be NULL, and otherwise covers the range. */
void shown_change(struct slot *slot, const struct area *had, const struct area *wanted,
                  uintptr_t start, uintptr_t end);

/* As view_apply, of any areas. */
void shown_apply(struct slot *slot, const area_array *areas, uintptr_t start, uintptr_t end,
                 bool is_exact);
