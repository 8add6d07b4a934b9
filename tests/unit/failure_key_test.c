#include "formats/results/failure_key.h"

#include <criterion/criterion.h>

static struct failure_key crash(const char *path, uint32_t line, const char *message)
{
    return (struct failure_key){VERDICT_FAIL, FAILURE_CRASH, {path, line}, message};
}

Test(failure_key, a_site_decides_and_a_message_only_where_there_is_none)
{
    cr_assert(failure_is_same(crash("a.c", 3, "got 1"), crash("a.c", 3, "got 2")));
    cr_assert(!failure_is_same(crash("a.c", 3, "got 1"), crash("a.c", 4, "got 1")));
    cr_assert(failure_is_same(crash("a.c", 3, "got 1"), crash(NULL, 0, "got 1")));
    cr_assert(!failure_is_same(crash(NULL, 0, "got 1"), crash(NULL, 0, "got 2")));
    cr_assert(failure_is_same(crash(NULL, 0, NULL), crash(NULL, 0, NULL)));
    cr_assert(!failure_is_same(crash("a.c", 3, NULL), crash(NULL, 0, NULL)));
    cr_assert(!failure_is_same(crash(NULL, 0, "killed"), crash(NULL, 0, NULL)));
}

Test(failure_key, an_edit_may_change_the_line_or_the_words_but_not_both_nor_the_kind)
{
    const struct failure_key noted = crash("a.c", 3, "got 1");
    cr_assert(failure_resembles(noted, crash("a.c", 3, "reworded")));
    cr_assert(failure_resembles(noted, crash("a.c", 9, "got 25\nand a second line")));
    cr_assert(!failure_resembles(noted, crash("a.c", 9, "reworded")));
    cr_assert(failure_resembles(crash(NULL, 0, NULL), noted));
    struct failure_key hang = noted;
    hang.kind = FAILURE_HANG;
    cr_assert(!failure_resembles(noted, hang) && !failure_is_same(noted, hang));
}
