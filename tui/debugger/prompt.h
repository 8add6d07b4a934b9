/* Questions on the bottom line. Each holds the keys until it is answered. */
#pragma once

#include "tui/debugger/debugger.h"

struct prompt {
    const char *label;
    const char *suggestion; /* may be NULL */
    /* Called after each change. May be NULL. */
    void (*changed)(struct debugger *debugger, const char *answer, void *context);
    void *context;
    bool completes_actions;
};

/* Returns `given` unless that is empty, and otherwise asks. The answer lasts until the next
 * question of this kind. NULL means Esc, or that nothing was typed. */
const char *prompt_ask(struct debugger *debugger, struct prompt prompt, const char *given);
/* Only `y` means yes. */
PRINTF_LIKE(2, 3) bool prompt_confirm(struct debugger *debugger, const char *format, ...);
/* The same under lines that take the whole screen, each ended by a newline. The question comes only
 * once all of them have been shown. */
bool prompt_confirm_page(struct debugger *debugger, const char *lines, const char *question);
