/* When a message is due: its delay, and whether it overtakes.
 *
 * A delay is drawn by the message's *lineage*, and not by its number, which a duplicate or a loss
 * would change for every later reply. What a task sends after a receipt descends from the message
 * received, and is counted among that one's descendants. Any other message is counted among the
 * unprompted ones of its route. */
#pragma once

#include "engine/models/network/message.h"

/* Each is for a message that its route has just counted. */

/* Gives it its lineage. Call it even for one that will be lost. */
void transit_begin(struct message *message);
/* Decides when it would land, were it alone on its link. */
bt_time transit_draw(struct message *message);
/* The same for a copy named `name`, which never lands before its original. */
bt_time transit_draw_copy(struct message *copy, const struct message *original, struct name *name);
/* For a link that reorders. If landing at `*due` would pass an earlier message or a copy, that is a
 * decision. Returns whether it overtakes. If not, `*due` is now behind every earlier message, and
 * the caller must have the link's hindmost copy land by then. */
bool transit_overtakes(const struct message *message, bt_time *due);
