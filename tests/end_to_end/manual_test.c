/* The manual's samples are run from its pages. A block marked `LANGUAGE FILE` is saved as that
 * file, one marked `diff FILE` changes it, and each command of a `console` block must print what
 * follows it. There, `...` stands for any text, and times are not compared. */
#include "tests/support/shell.h"

#include <regex.h>
#include <stdio.h>

static void append_line(struct text *text, const char *line)
{
    text_append_bytes(text, line, strcspn(line, "\n"));
    text_append(text, "\n");
}

static const char *next_line(const char *line)
{
    return strchr(line, '\n') + 1;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void append_pattern(struct text *pattern, const char *sample)
{
    while (*sample != '\0') {
        const size_t digits = strspn(sample, "0123456789.");
        if (starts_with(sample, "...")) {
            text_append(pattern, ".*");
            sample += starts_with(sample, "...\n") ? 4 : 3;
        } else if (digits > 0 && starts_with(sample + digits, " s") &&
                   strchr(")\n", sample[digits + 2]) != NULL) {
            text_append(pattern, "[0-9.]+");
            sample += digits;
        } else {
            text_format(pattern, "%s%c", strchr(".[]()*+?{}|^$\\", *sample) ? "\\" : "", *sample);
            sample++;
        }
    }
}

static void expect_sample(const char *command, const char *sample)
{
    const char *out = shell("{ %.*s; } 2>&1", (int)strcspn(command, "\n"), command).out;
    struct text pattern = {0};
    text_append(&pattern, "^");
    append_pattern(&pattern, sample);
    text_append(&pattern, "$");
    regex_t regex;
    cr_assert(regcomp(&regex, text_string(&pattern), REG_EXTENDED | REG_NOSUB) == 0);
    cr_assert(regexec(&regex, out, 0, NULL, 0) == 0, "the page has:\n%sbut `%.*s` prints:\n%s",
              sample, (int)strcspn(command, "\n"), command, out);
    regfree(&regex);
    text_free(&pattern);
}

static void run_console(const char *line)
{
    while (*line != '\0') {
        cr_assert(starts_with(line, "$ "), "no command before: %s", line);
        const char *command = line + 2;
        struct text sample = {0};
        for (line = next_line(line); *line != '\0' && *line != '$'; line = next_line(line)) {
            append_line(&sample, line);
        }
        expect_sample(command, text_string(&sample));
        text_free(&sample);
    }
}

static void apply_diff(const char *path, const char *line)
{
    struct text removed = {0};
    struct text added = {0};
    for (; *line != '\0'; line = next_line(line)) {
        append_line(*line == '-' ? &removed : &added, line + 1);
    }
    const char *old = shell_read(path);
    expect_contains(old, text_string(&removed));
    const char *place = strstr(old, text_string(&removed));
    struct text changed = {0};
    text_format(&changed, "%.*s%s%s", (int)(place - old), old, text_string(&added),
                place + removed.size);
    shell_write(path, text_string(&changed));
    text_free(&changed);
    text_free(&added);
    text_free(&removed);
}

static void follow_page(const char *name)
{
    shell_expect(0, "ln -s $SOURCE/docs $SOURCE/tests .");
    size_t consoles = 0;
    for (const char *line = shell_expect(0, "cat docs/%s", name).out; *line != '\0';
         line = next_line(line)) {
        if (!starts_with(line, "```")) {
            continue;
        }
        const char *fence = line;
        struct text block = {0};
        for (line = next_line(line); !starts_with(line, "```"); line = next_line(line)) {
            append_line(&block, line);
        }
        char path[64];
        if (starts_with(fence, "```console\n")) {
            run_console(text_string(&block));
            consoles++;
        } else if (sscanf(fence, "%*[`a-z]%*1[ ]%63s", path) != 1) {
            /* It is only for reading. */
        } else if (starts_with(fence, "```diff ")) {
            apply_diff(path, text_string(&block));
        } else {
            shell_write(path, text_string(&block));
        }
        text_free(&block);
    }
    cr_assert(consoles > 0, "%s has no sample", name);
}

Test(manual, the_tutorial_goes_from_a_test_to_a_fix)
{
    follow_page("tutorial.md");
}

Test(manual, existing_projects)
{
    follow_page("existing-projects.md");
}

Test(manual, servers)
{
    follow_page("servers.md");
}

Test(manual, running)
{
    follow_page("running.md");
}

Test(manual, plans)
{
    follow_page("plans.md");
}

Test(manual, threads)
{
    follow_page("threads.md");
}

Test(manual, races)
{
    follow_page("races.md");
}

Test(manual, weak_memory)
{
    follow_page("weak-memory.md");
}

Test(manual, memory_errors)
{
    follow_page("memory-errors.md");
}

Test(manual, breakpoints)
{
    follow_page("breakpoints.md");
}

Test(manual, scripts)
{
    follow_page("scripts.md");
}

Test(manual, processes)
{
    follow_page("processes.md");
}

Test(manual, files)
{
    follow_page("files.md");
}

Test(manual, histories)
{
    follow_page("histories.md");
}

Test(manual, determinism)
{
    follow_page("determinism.md");
}

Test(manual, sanitizers)
{
    follow_page("sanitizers.md");
}

Test(manual, show_and_diff)
{
    follow_page("show-and-diff.md");
}

Test(manual, the_page_of_commands_is_their_help)
{
    const struct result drift =
        shell("$SOURCE/tests/support/commands.sh | diff $SOURCE/docs/commands.md -");
    cr_assert(drift.code == 0, "%sRun: tests/support/commands.sh build/backtick > docs/commands.md",
              drift.out);
}

Test(manual, every_command_has_an_example_of_itself)
{
    shell_expect(0, "for name in $(sed -n 's/^## //p' $SOURCE/docs/commands.md); do "
                    "backtick help $name | grep -A1 '^Example:' | grep \"^  backtick $name \" "
                    "|| exit 1; done");
}

Test(manual, the_readme_lists_every_page_and_shows_a_real_example)
{
    const struct result unlisted =
        shell_expect(0, "cd $SOURCE && for page in docs/*.md; do "
                        "grep -qF \"($page)\" README.md || echo $page; done");
    cr_assert_str_eq(unlisted.out, "");
    expect_contains(
        shell_read(SOURCE_FOLDER "/README.md"),
        shell_expect(0, "sed -n '/^#include/,$p' $SOURCE/docs/examples/last_ticket.c").out);
}

Test(manual, the_readme_shows_the_real_failover)
{
    expect_contains(shell_read(SOURCE_FOLDER "/README.md"),
                    shell_read(EXAMPLES "servers/redis_failover/failover.yaml"));
}

Test(manual, every_link_leads_to_a_file_and_a_heading)
{
    const struct result broken = shell_expect(
        0,
        "cd $SOURCE && for page in README.md docs/*.md docs/examples/*.md; do "
        "grep -o '\\]([^):]*)' $page | tr -d ']()' | while IFS='#' read -r file anchor; do "
        "target=$(dirname $page)/${file:-$(basename $page)}; test -e $target && { "
        "test -z \"$anchor\" || sed -n 's/^##* //p' $target | tr 'A-Z ' 'a-z-' | "
        "tr -cd 'a-z0-9_\\n-' | grep -qx -- $anchor; } || echo $page: $file $anchor; done; done");
    cr_assert_str_eq(broken.out, "");
}
