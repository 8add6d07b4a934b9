#include "engine/protocol/option.h"

#include <criterion/criterion.h>

/* Stored scripts and traces hold these words, so this list may grow but never change. */
Test(option, every_stored_verb_reads_back)
{
    static const char *const stored[] = {"run a#1",
                                         "choose ",
                                         "fail",
                                         "draw 7",
                                         "choose fast",
                                         "wake worker",
                                         "wait",
                                         "release [1, 2]",
                                         "hold 3",
                                         "reveal 2",
                                         "keep the rest",
                                         "next 1",
                                         "place 1",
                                         "none",
                                         "succeed",
                                         "fail EIO",
                                         "deliver",
                                         "drop",
                                         "duplicate",
                                         "crash n1",
                                         "kill n1",
                                         "restart n1",
                                         "isolate n1",
                                         "heal",
                                         "stall node n1",
                                         "leave n1",
                                         "take n1",
                                         "read half",
                                         "write half",
                                         "lose from 512",
                                         "tear write log 0..1024, keeping 0..512",
                                         "undo create log",
                                         "end log at 0",
                                         "pad log with zeroes to 9"};
    for (size_t at = 0; at < sizeof stored / sizeof *stored; at++) {
        const struct decision_option option = option_parse(stored[at]);
        struct text spelling = {0};
        option_spell(option, &spelling);
        cr_assert_neq(option.verb, OPTION_BARE, "%s", stored[at]);
        cr_assert_str_eq(spelling.bytes, stored[at]);
        cr_assert(option_is(option, stored[at]));
    }
}

Test(option, a_pin_may_leave_out_the_verb)
{
    const struct decision_option choice = {OPTION_CHOOSE, "drop"};
    cr_assert(option_is(choice, "drop") && option_is(choice, "choose drop"));
    cr_assert_not(option_is(choice, "choose") || option_is(choice, "reveal drop"));
    cr_assert_not(option_is((struct decision_option){OPTION_NONE, ""}, ""));
    cr_assert(option_is((struct decision_option){OPTION_CHOOSE, ""}, ""));
    cr_assert_eq(option_parse("dropped").verb, OPTION_BARE);
    cr_assert_eq(option_parse("dr").verb, OPTION_BARE);
}

Test(option, only_faults_on_a_node_name_one)
{
    cr_assert_str_eq(option_node(option_parse("crash n1")), "n1");
    cr_assert_str_eq(option_node(option_parse("stall node n1")), "n1");
    cr_assert_null(option_node(option_parse("stall worker")));
    cr_assert_null(option_node(option_parse("choose crash n1")));
}
