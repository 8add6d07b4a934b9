/* The faults that can strike a file call, and how a sampling search picks what a power loss
 * takes. */
#pragma once

#include "engine/core/decide.h"
#include "engine/models/disk/disk.h"

enum disk_fault {
    DISK_FAULT_NONE = 0,
    DISK_FAULT_POWER = 1,
    DISK_FAULT_IO = 2,
    DISK_FAULT_FULL = 4,
    DISK_FAULT_SHORT_WRITE = 8,
    DISK_FAULT_SHORT_READ = 16,
    DISK_FAULT_KILL = 32,
    /* After either of these the call goes on, but never returns: see disk_finish. */
    DISK_FAULT_FATAL = DISK_FAULT_POWER | DISK_FAULT_KILL,
};

/* Decides, at the point "node/call label", among those of `possible` that the test still offers. */
enum disk_fault disk_fault_decide(const char *call, const char *label, unsigned possible);
/* The call's negative errno, or 0 if it is to go on. */
long disk_fault_error(enum disk_fault fault);
/* Does not return if the latest disk fault was fatal. */
void disk_fault_finish(void);

/* The point at which a power loss asks about changes to this file or name. Make it when the change
 * is made, so that a script which names it is still understood once the change is synced in
 * time. */
struct name *disk_fault_loss_name(const struct disk *disk, const char *label);
/* Whether a sample should harm one of `count` changes at risk, which share a `kind`. */
bool disk_fault_harms(const struct disk *disk, uint64_t kind, uint64_t count, uint64_t bits);
