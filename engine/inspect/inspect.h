/* Follows a run from moment to moment for JOB_IS_INSPECTED (protocol/inspection.h).
 *
 * A guest runs at full speed unless a probe needs each instruction. The engine is never stepped:
 * once a step has led into it, the guest's code is withheld until the guest runs again. */
#pragma once

/* Comes before the job's run, which then never returns. */
void inspect_start(void);
