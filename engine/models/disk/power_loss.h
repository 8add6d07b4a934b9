/* What a power loss leaves of the writes that were not synced.
 *
 * Sectors reach the disk in any order, and each goes whole, as the page cache had it at that
 * moment. So the writes are taken back, and then made again from the oldest on, each with a
 * decision on which of its sectors arrived. A sector that missed one write has missed all the later
 * ones too. */
#pragma once

#include "engine/models/disk/disk.h"

void power_loss_harm_files(struct disk *disk);
