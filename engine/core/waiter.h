/* Which of several waiting tasks to wake. */
#pragma once

#include "engine/core/task.h"

/* Picks among the tasks in `queue` and then `also`, which may be NULL. There must be one. With
 * more, it is an `order` decision at the point named by `owner` and `suffix`, a string literal. */
bt_task *waiter_pick(const struct list *queue, const struct list *also, const struct name *owner,
                     const char *suffix, bt_site site);
