/* When two failures count as the same one. */
#pragma once

#include "formats/trace/trace.h"

#include <string.h>

/* What is known of a failure. It borrows its strings. */
struct failure_key {
    enum verdict verdict;
    enum failure_kind kind;
    struct site site;    /* its path may be NULL */
    const char *message; /* NULL if it is not to count */
};

/* False unless both are known. */
static inline bool site_is_same(struct site left, struct site right)
{
    return left.path != NULL && right.path != NULL && left.line == right.line &&
           strcmp(left.path, right.path) == 0;
}

/* They are of one kind and at one place. Messages often hold values, so they count only where there
 * is no line to go by. */
static inline bool failure_is_same(struct failure_key left, struct failure_key right)
{
    if (left.verdict != right.verdict || left.kind != right.kind) {
        return false;
    }
    if (left.site.path != NULL && right.site.path != NULL) {
        return site_is_same(left.site, right.site);
    }
    if (left.message != NULL && right.message != NULL) {
        return strcmp(left.message, right.message) == 0;
    }
    return left.site.path == right.site.path && left.message == right.message;
}

/* For a failure that was noted before the program was edited. An edit may move the line or reword
 * the message, so either will do, and the numbers in a message do not count. */
static inline bool failure_resembles(struct failure_key noted, struct failure_key found)
{
    if (noted.site.path == NULL && noted.message == NULL) {
        found.site.path = found.message = NULL;
    }
    const bool is_same = failure_is_same(noted, found);
    if (is_same || noted.kind != found.kind || noted.message == NULL || found.message == NULL) {
        return is_same;
    }
    for (const char *left = noted.message, *right = found.message;; left++, right++) {
        left += strspn(left, "0123456789");
        right += strspn(right, "0123456789");
        if (*left != *right || *left == '\0') {
            return *left == '\0' && (*right == '\0' || *right == '\n');
        }
    }
}
