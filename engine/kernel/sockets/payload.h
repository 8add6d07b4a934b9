/* The words for what a packet carries. */
#pragma once

#include <stddef.h>

struct text;

/* Appends Redis's protocol as `SET n 1`, HTTP as its first line and the start of its body, other
 * text in quotes, and the rest in hex. What is cut short is followed by its size. */
void payload_describe(const char *bytes, size_t size, struct text *out);
