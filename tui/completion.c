#include "tui/completion.h"

#include <stdio.h>
#include <string.h>

static void offer(const char *typed, const char *dashes, const char *name, const char *help)
{
    SCOPED(text_free) struct text word = {0};
    text_format(&word, "%s%s", dashes, name);
    if (strncmp(text_string(&word), typed, strlen(typed)) == 0) {
        printf("%s%s%.*s\n", text_string(&word), help[0] == '\0' ? "" : ":",
               (int)strcspn(help, "\n"), help);
    }
}

static const struct flag *find_flag(const struct command *command, const char *word)
{
    for (const struct flag *flag = command->flags; flag->name != NULL; flag++) {
        const char letter[] = {'-', flag->letter, '\0'};
        if ((flag->letter != 0 && strcmp(word, letter) == 0) ||
            (strncmp(word, "--", 2) == 0 && strcmp(word + 2, flag->name) == 0)) {
            return flag;
        }
    }
    return NULL;
}

static bool takes_path(const struct flag *flag)
{
    static const char *const names[] = {"FILE", "DIR", "PROGRAM", "TRACE", "NEW"};
    bool takes = false;
    for (size_t at = 0; at < ARRAY_LENGTH(names); at++) {
        takes = takes || strstr(flag->value, names[at]) != NULL;
    }
    return takes;
}

/* A flag's help lists its values if, after any colon, it reads "a (a remark), b or c". */
static void offer_values(const char *typed, const char *help)
{
    const char *colon = strstr(help, ": ");
    const char *at = colon == NULL ? help : colon + 2;
    SCOPED(array_release) ARRAY(struct text) values = {0};
    for (size_t separator = 2; separator != 0; at += separator) {
        const size_t size = strcspn(at, " ,");
        array_push(&values, (struct text){0});
        text_append_bytes(&array_last(&values), at, size);
        at += size;
        if (strncmp(at, " (", 2) == 0 && strchr(at, ')') != NULL) {
            at = strchr(at, ')') + 1;
        }
        const char *expected = *at == ',' ? ", " : " or ";
        separator = strncmp(at, expected, strlen(expected)) == 0 ? strlen(expected) : 0;
    }
    ARRAY_EACH (value, &values) {
        if (*at == '\0' && values.count > 1) {
            offer(typed, "", text_string(value), "");
        }
        text_free(value);
    }
}

/* Whether the word that is being typed comes after the first operand. */
static bool follows_operand(const struct command *command, char *const *words, size_t count)
{
    for (size_t at = 1; at + 1 < count; at++) {
        const struct flag *flag = find_flag(command, words[at]);
        if (words[at][0] != '-') {
            return true;
        }
        at += flag != NULL && flag->value != NULL;
    }
    return false;
}

static void complete_arguments(const struct command *command, char *const *words, size_t count)
{
    const char *typed = words[count - 1];
    if (command->takes_command && follows_operand(command, words, count)) {
        puts("files");
        return;
    }
    for (size_t at = 0; at + 1 < count; at++) {
        if (strcmp(words[at], "--") == 0) {
            puts("files");
            return;
        }
    }
    const struct flag *open = find_flag(command, words[count - 2]);
    if (open != NULL && open->value != NULL) {
        puts(takes_path(open) ? "files" : "words");
        offer_values(typed, open->help);
    } else if (typed[0] == '-') {
        puts("words");
        for (const struct flag *flag = command->flags; flag->name != NULL; flag++) {
            offer(typed, "--", flag->name, flag->help);
        }
        offer(typed, "--", "help", "show the flags and an example");
    } else {
        puts(command->takes_command && strchr(typed, '/') == NULL ? "commands" : "files");
    }
}

void completion_print(const struct command *const *commands, size_t command_count,
                      char *const *words, size_t word_count)
{
    for (size_t at = 0; at < command_count && word_count > 1; at++) {
        if (strcmp(words[0], commands[at]->name) == 0) {
            complete_arguments(commands[at], words, word_count);
            return;
        }
    }
    puts("words");
    if (word_count == 1 && words[0][0] == '-') {
        offer(words[0], "--", "help", "list the commands");
        offer(words[0], "--", "version", "print the version");
    } else if (word_count == 1) {
        for (size_t at = 0; at < command_count; at++) {
            offer(words[0], "", commands[at]->name, commands[at]->summary);
        }
    }
}
