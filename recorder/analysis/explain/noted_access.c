#include "recorder/analysis/explain/noted_access.h"

#include "engine/protocol/place.h"

static const char *find(struct act_part part, const char *words)
{
    return part.size == 0 ? NULL : memmem(part.text, (size_t)part.size, words, strlen(words));
}

static struct act_part before(struct act_part part, const char *words)
{
    const char *found = find(part, words);
    return (struct act_part){part.text, found == NULL ? part.size : (int)(found - part.text)};
}

static struct act_part after(struct act_part part, const char *words)
{
    const int size = before(part, words).size + (int)strlen(words);
    return size > part.size ? (struct act_part){"", 0}
                            : (struct act_part){part.text + size, part.size - size};
}

static bool starts_with(struct act_part part, const char *words)
{
    return part.size > 0 && find(part, words) == part.text;
}

struct act_part noted_part_of(const char *text)
{
    return (struct act_part){text, (int)strlen(text)};
}

struct noted_access noted_access_of(const struct trace_event *event)
{
    if (event->kind != EVENT_NOTE || !note_is_access(event->text)) {
        return (struct noted_access){0};
    }
    const struct act_part rest = before(after(noted_part_of(event->text), " "), ACT_IN);
    struct noted_access access = {event->text[0] != 'w',
                                  event->text[0] != 'r',
                                  before(rest, ": "),
                                  {"", 0},
                                  after(rest, ": ")};
    if (access.writes && find(rest, " -> ") != NULL) {
        /* Of values, only a pointer has spaces in it. */
        const struct act_part left = before(rest, " -> ");
        const char *gap = find(left, " &");
        gap = gap != NULL ? gap : memrchr(left.text, ' ', (size_t)left.size);
        if (gap != NULL) {
            access.place.size = (int)(gap - left.text);
            access.old_value = (struct act_part){gap + 1, left.size - access.place.size - 1};
            access.value = after(rest, " -> ");
        }
    }
    return access;
}

bool noted_access_is_telling(struct noted_access access)
{
    return access.place.size > 0 && find(access.place, " ") == NULL &&
           find(access.place, "+0x") == NULL && (access.writes || !starts_with(access.value, "&"));
}

struct act_part noted_object_after(const struct trace_event *event, const char *start)
{
    const struct act_part text = {event->text, (int)event->text_size};
    return event->kind == EVENT_NOTE && starts_with(text, start) ? before(after(text, start), ",")
                                                                 : (struct act_part){"", 0};
}

bool noted_parts_are_equal(struct act_part left, struct act_part right)
{
    return left.size == right.size &&
           (left.size == 0 || memcmp(left.text, right.text, (size_t)left.size) == 0);
}

static struct act_part last_member(struct act_part place)
{
    int start = place.size;
    while (start > 0 && strchr(".>/*", place.text[start - 1]) == NULL) {
        start--;
    }
    return (struct act_part){place.text + start, place.size - start};
}

static bool holds(struct act_part whole, struct act_part member)
{
    return member.size > whole.size && memcmp(whole.text, member.text, (size_t)whole.size) == 0 &&
           (member.text[whole.size] == '.' || member.text[whole.size] == '[');
}

bool noted_places_may_be_same(struct act_part left, struct act_part right)
{
    return left.size > 0 && right.size > 0 &&
           (noted_parts_are_equal(last_member(left), last_member(right)) || holds(left, right) ||
            holds(right, left));
}
