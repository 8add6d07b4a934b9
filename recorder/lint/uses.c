/* Without the headers a name's meaning is not certain, so it is judged by the tokens around it. */
#include "recorder/lint/uses.h"

#include "formats/support/pool.h"

enum {
    INSTRUCTION_BYTES_MAX = 64
};

/* What the file does with a name that has a rule. */
struct meaning {
    bool is_own_function;
    bool is_variable;                 /* somewhere */
    const struct token *hidden_until; /* by a parameter or a local variable */
};

struct finder {
    const struct lexed_source *source;
    const struct rules *rules;
    const struct token *tokens;
    struct meaning *meanings; /* by rule */
    use_array *uses;
};

#define IS_ANY(token, ...) is_any(token, (const char *const[]){__VA_ARGS__, NULL})

static bool is_any(const struct token *token, const char *const *texts)
{
    while (*texts != NULL && !token_is(token, *texts)) {
        texts++;
    }
    return *texts != NULL;
}

static bool may_be_in_a_type(const struct token *token)
{
    return token_is(token, "*") ||
           (token->kind == TOKEN_WORD &&
            !IS_ANY(token, "return", "else", "do", "case", "sizeof", "__extension__"));
}

/* Whether a type precedes the token. `a * b` could be a product, unless it opens a statement. */
static bool follows_type(const struct token *token)
{
    const struct token *first = token;
    bool has_word = false;
    bool has_star = false;
    for (; may_be_in_a_type(first - 1); first--) {
        if (IS_ANY(first - 1, "void", "char", "int", "long", "const", "struct", "static")) {
            return true;
        }
        has_word = has_word || first[-1].kind == TOKEN_WORD;
        has_star = has_star || first[-1].kind != TOKEN_WORD;
    }
    return has_word &&
           (!has_star || first[-1].kind == TOKEN_EDGE || IS_ANY(first - 1, ";", "{", "}"));
}

/* The token after a pair of brackets, or an edge if there is no pair. */
static const struct token *past_brackets(const struct finder *finder, const struct token *open)
{
    return &finder->tokens[open->partner + 1];
}

static bool is_member_or_tag(const struct token *token)
{
    return IS_ANY(token - 1, ".", "->", "struct", "union", "enum", "goto");
}

static bool declares_function(const struct finder *finder, const struct token *name)
{
    if (!token_is(name + 1, "(")) {
        return false;
    }
    const struct token *next = past_brackets(finder, name + 1);
    const bool has_attribute = token_is(name - 1, ")") && name[-1].partner != 0 &&
                               token_is(&finder->tokens[name[-1].partner - 1], "__attribute__");
    return (has_attribute || follows_type(name)) &&
           (next->kind == TOKEN_WORD || IS_ANY(next, ";", "{") ||
            (token_is(next, ",") && !token_is(name - 1, "*")));
}

static bool is_static(const struct token *name)
{
    while (may_be_in_a_type(name - 1) && !token_is(name, "static")) {
        name--;
    }
    return token_is(name, "static");
}

static bool is_called(const struct token *name)
{
    const bool is_in_brackets = token_is(name - 1, "(") && token_is(name + 1, ")") &&
                                (name[-2].kind != TOKEN_WORD || !may_be_in_a_type(name - 2)) &&
                                token_is(name + 2, "(");
    return token_is(name + 1, "(") || is_in_brackets;
}

/* As in `.now = time,` or `#define NOW time`. */
static bool is_taken_as_value(const struct token *name)
{
    const struct token *before = token_is(name - 1, "&") ? name - 2 : name - 1;
    return (token_is(before, "=") && IS_ANY(name + 1, ";", ",", "}")) ||
           (before->kind == TOKEN_MACRO_NAME && name[1].kind == TOKEN_EDGE);
}

/* The end of the scope of a parameter or an initialised variable that is declared here, or NULL. */
static const struct token *scope_declared(const struct finder *finder, const struct token *name)
{
    const bool is_pointer = token_is(name - 1, "*") && token_is(name - 2, "(") &&
                            token_is(name + 1, ")") && token_is(name + 2, "(");
    const struct token *start = is_pointer ? name - 2 : name;
    const struct token *next = is_pointer ? past_brackets(finder, name + 2) : name + 1;
    const struct token *open = &finder->tokens[start->enclosing];
    if (!may_be_in_a_type(start - 1)) {
        return NULL;
    }
    if (token_is(open, "(")) {
        const struct token *body = past_brackets(finder, open);
        const bool is_function = open[-1].kind == TOKEN_WORD && follows_type(open - 1);
        return is_function && token_is(body, "{") ? past_brackets(finder, body) : NULL;
    }
    return token_is(next, "=") && follows_type(start) ? past_brackets(finder, open) : NULL;
}

static const struct rule *rule_of_word(const struct finder *finder, const struct token *token)
{
    const struct rule *rule = token->kind == TOKEN_WORD
                                  ? rules_find(finder->rules, RULE_CALL, token->text, token->size)
                                  : NULL;
    return rule != NULL && is_member_or_tag(token) ? NULL : rule;
}

static void learn_meanings(struct finder *finder)
{
    ARRAY_EACH (token, &finder->source->tokens) {
        const struct rule *rule = rule_of_word(finder, token);
        if (rule == NULL) {
            continue;
        }
        struct meaning *meaning = &finder->meanings[rule->index];
        if (declares_function(finder, token)) {
            meaning->is_own_function |=
                is_static(token) || token_is(past_brackets(finder, token + 1), "{");
        } else if (!is_called(token) && !is_taken_as_value(token)) {
            meaning->is_variable = true;
        }
    }
}

static void add_use(struct finder *finder, const struct rule *rule, const char *text)
{
    if (rule != NULL) {
        array_push(finder->uses,
                   (struct use){rule, source_position(finder->source, text), EXCUSE_NONE});
    }
}

static void check_word(struct finder *finder, const struct token *token, const struct rule *rule)
{
    struct meaning *meaning = &finder->meanings[rule->index];
    if (meaning->is_own_function ||
        (meaning->hidden_until != NULL && token < meaning->hidden_until)) {
        return;
    }
    if (is_called(token) ? !declares_function(finder, token)
                         : is_taken_as_value(token) && !meaning->is_variable) {
        add_use(finder, rule, token->text);
    } else if (!is_called(token)) {
        meaning->hidden_until = scope_declared(finder, token);
    }
}

static bool is_in_asm(const struct finder *finder, const struct token *string)
{
    const struct token *token = &finder->tokens[string->enclosing];
    if (!token_is(token, "(")) {
        return false;
    }
    do {
        token--;
    } while (IS_ANY(token, "volatile", "__volatile", "__volatile__", "inline", "goto"));
    return IS_ANY(token, "asm", "__asm", "__asm__");
}

static void check_instructions(struct finder *finder, const struct token *string)
{
    for (const char *at = string->text; at < string->text + string->size;) {
        char word[INSTRUCTION_BYTES_MAX];
        size_t size = 0;
        for (; size < sizeof word && is_word_character(at[size]); size++) {
            word[size] = (char)(at[size] >= 'A' && at[size] <= 'Z' ? at[size] | 0x20 : at[size]);
        }
        if (size > 0) {
            add_use(finder, rules_find(finder->rules, RULE_INSTRUCTION, word, size), at);
        }
        const size_t other_size = *at == '\\' ? 2 : 1;
        at += size > 0 ? size : other_size;
    }
}

void uses_find(const struct lexed_source *source, const struct rules *rules, use_array *uses)
{
    SCOPED(pool_free) struct pool pool = {0};
    struct finder finder = {source, rules, source->tokens.items,
                            pool_allocate(&pool, rules->count * sizeof(struct meaning)), uses};
    learn_meanings(&finder);
    ARRAY_EACH (token, &source->tokens) {
        const struct rule *rule = rule_of_word(&finder, token);
        if (rule != NULL) {
            check_word(&finder, token, rule);
        } else if (token->kind == TOKEN_STRING && is_in_asm(&finder, token)) {
            check_instructions(&finder, token);
        } else if (token->kind == TOKEN_STRING && token->size >= 2) {
            add_use(&finder, rules_find(rules, RULE_STRING, token->text + 1, token->size - 2),
                    token->text);
        }
    }
}
