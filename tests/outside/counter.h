/* What each framework's test is about. */
#pragma once

/* Two threads each add one to a total, which is returned. Unless FIXED, an update can be lost. */
int count_to_two(void);
