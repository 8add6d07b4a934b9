#include "engine/models/network/message.h"

#include "engine/core/scratch.h"
#include "engine/core/value.h"
#include "engine/models/network/send.h"
#include "engine/platform/arena.h"

const char *message_text(const struct message *message)
{
    struct text *text = scratch_text();
    text_append(text, message->route->mailbox->label);
    if (message->type != NULL) {
        text_append(text, " ");
        value_print(message->type, message->data, text);
    } else if (message->route->carrier != NULL) {
        text_append(text, " ");
        message->route->carrier->describe(message, text);
    }
    return text->bytes;
}

void message_free(struct message *message)
{
    arena_release(message, sizeof *message + message->size);
}
