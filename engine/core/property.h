/* What must hold always, and what must hold in the end. */
#pragma once

/* The scheduler calls it after each tick; call it also before a run ends well. */
void property_check(void);
/* For the body when it has returned: waits for each pending bt_eventually. */
void property_finish(void);
/* For a run that cannot go on: it fails if any is pending. */
void property_finish_at_once(void);

/* For a run that is getting nowhere: it fails if the body waits for one that has no deadline. */
void property_fail_if_awaited(void);
