#include "tests/support/shell.h"

Test(deployed, annotations_compile_to_nothing_and_need_no_library)
{
    shell_write("deployed.c", "#include <backtick.h>\n"
                              "struct pair { int left, right; };\n"
                              "BT_STRUCT(pair, left, right);\n"
                              "static int calls;\n"
                              "static int count(void) { return ++calls; }\n"
                              "static void print(char *text, size_t size, void *arg)\n"
                              "{ (void)text; (void)size; (void)arg; }\n"
                              "int main(void)\n"
                              "{\n"
                              "    int watched = 0, logged = 1, allowed = 0;\n"
                              "    struct pair pair = {1, 2};\n"
                              "    BT_CHECK(count() == 0);\n"
                              "    BT_CHECK(count() == 0, \"%d\", count());\n"
                              "    BT_SOMETIMES(count() == 0, \"never\");\n"
                              "    bt_log(\"%d %d\", logged, count());\n"
                              "    bt_log(\"bare\");\n"
                              "    bt_watch(\"watched\", &watched);\n"
                              "    bt_watch_as(\"pair\", &pair, &pair_type);\n"
                              "    bt_watch_as(\"wide\", &watched, &bt_i64);\n"
                              "    bt_watch_with(\"printed\", print, NULL);\n"
                              "    bt_yield();\n"
                              "    bt_fault(\"ignored\");\n"
                              "    bt_allow(\"it is real\", allowed = 1);\n"
                              "    return bt_fault(\"disk\") || calls != 0 || !allowed;\n"
                              "}\n");
    shell_expect(0, "for compiler in gcc clang; do for level in -O0 -O2; do "
                    "$compiler $level -std=c11 -pedantic -Wall -Wextra -Werror -DBACKTICK_OFF "
                    "-I\"$SOURCE/engine/include\" deployed.c -o deployed && ./deployed || exit 1; "
                    "done; done");
}
