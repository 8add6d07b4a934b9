/* The program's own memory mappings, at addresses that are the same in every run. */
#pragma once

/* Ends the time before the first run, and adds to the snapshot what was mapped in it. */
void mappings_seal(void);
/* Undoes what the last run mapped or protected. */
void mappings_reset(void);
