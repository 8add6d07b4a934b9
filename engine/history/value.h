/* JSON values as a history keeps them. */
#pragma once

#include "engine/history/history.h"

#include <jansson.h>

/* NULL, with the reason appended to `problem`, if the bytes are not one value. */
json_t *history_parse(const char *bytes, size_t size, struct text *problem);
/* In one spelling: no spaces, keys in order, and 1 for 1.0. NULL gives TEXT_ABSENT. */
history_text history_intern_value(struct history *history, json_t *value);
/* For a name. A string loses its quotes, and the colon of a Clojure keyword. */
history_text history_intern_word(struct history *history, json_t *value);
