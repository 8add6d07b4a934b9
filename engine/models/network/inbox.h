/* Where messages wait for a task of their node to receive them. */
#pragma once

#include "engine/models/network/message.h"

struct mailbox *inbox_mailbox(const struct host *host, const char *label);
/* Gives the message to a task that waits for it, or keeps it. */
void inbox_deliver(struct message *message);
void inbox_empty(struct host *host);
