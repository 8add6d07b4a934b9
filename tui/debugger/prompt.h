/* Questions on the bottom line. Each holds the keys until it is answered. */
#pragma once

#include "tui/debugger/debugger.h"

struct prompt {
    const char *label;
    struct text answer; /* starts as the suggestion; the caller frees it */
    /* Called after each change. May be NULL. */
    void (*changed)(struct debugger *debugger, const char *answer, void *context);
    void *context;
    bool completes_actions;
};

/* Returns false on Esc. */
bool prompt_ask(struct debugger *debugger, struct prompt *prompt);
/* Makes `argument` the answer, or asks if it is empty. Returns whether there is an answer. */
bool prompt_unless_given(struct debugger *debugger, struct prompt *prompt, const char *argument);
/* Only `y` means yes. */
PRINTF_LIKE(2, 3) bool prompt_confirm(struct debugger *debugger, const char *format, ...);
