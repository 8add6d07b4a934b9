/* The faults that can strike a file call, and how a sampling search picks what a power loss takes.
 */
#pragma once

#include "engine/core/decide.h"
#include "engine/models/disk/disk.h"

enum mishap {
    MISHAP_NONE = 0,
    MISHAP_POWER = 1,
    MISHAP_IO = 2,
    MISHAP_FULL = 4,
    MISHAP_SHORT_WRITE = 8,
    MISHAP_SHORT_READ = 16,
    MISHAP_KILL = 32,
    /* After either of these the call goes on, but never returns: see disk_finish. */
    MISHAP_FATAL = MISHAP_POWER | MISHAP_KILL,
};

/* Decides, at the point "node/call label", among those of `possible` that the test still offers. */
enum mishap mishap_decide(const char *call, const char *label, unsigned possible);
/* The call's negative errno, or 0 if it is to go on. */
long mishap_error(enum mishap mishap);
/* Does not return if the latest mishap was fatal. */
void mishap_finish(void);

/* The point at which a power loss asks about changes to this file or name. Make it when the change
 * is made, so that a script which names it is still understood once the change is synced in time.
 */
struct name *mishap_loss_name(const struct disk *disk, const char *label);
/* Whether a sample should harm one of `count` changes at risk, which share a `kind`. */
bool mishap_harms(const struct disk *disk, uint64_t kind, uint64_t count, uint64_t bits);
