/* A doubly linked list through links embedded in its members. A zeroed one is empty. */
#pragma once

#include "engine/base/invariant.h"

#include <stddef.h>

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

struct list_link {
    struct list_link *previous, *next;
};

struct list {
    struct list_link *first, *last;
    size_t count;
};

/* The member in hand must stay on the list. */
#define LIST_EACH(link, list)                                                                      \
    for (struct list_link *link = (list)->first; link != NULL; link = link->next)

/* Puts `link` in front of `next`, or last if that is NULL. */
static inline void list_insert(struct list *list, struct list_link *link, struct list_link *next)
{
    *link =
        (struct list_link){.previous = next != NULL ? next->previous : list->last, .next = next};
    *(link->previous != NULL ? &link->previous->next : &list->first) = link;
    *(next != NULL ? &next->previous : &list->last) = link;
    list->count++;
}

static inline void list_append(struct list *list, struct list_link *link)
{
    list_insert(list, link, NULL);
}

static inline void list_remove(struct list *list, struct list_link *link)
{
    INVARIANT(list->count > 0);
    *(link->previous != NULL ? &link->previous->next : &list->first) = link->next;
    *(link->next != NULL ? &link->next->previous : &list->last) = link->previous;
    list->count--;
}

/* `place` must be below the count. Takes time in proportion to it. */
static inline struct list_link *list_at(const struct list *list, size_t place)
{
    INVARIANT(place < list->count);
    struct list_link *link = list->first;
    while (place-- > 0) {
        link = link->next;
    }
    return link;
}
