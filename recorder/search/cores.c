#include "recorder/search/cores.h"

#include "formats/support/file.h"

#include <sched.h>
#include <stdlib.h>

size_t cores_available(void)
{
    cpu_set_t cores;
    size_t count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
    /* "150000 100000" is a core and a half, and "max 100000" no quota. */
    SCOPED(text_free) struct text limit = {0};
    if (file_read("/sys/fs/cgroup/cpu.max", 100, &limit, &error_ignored)) {
        char *rest = NULL;
        const size_t quota = strtoul(text_string(&limit), &rest, 10);
        const size_t period = strtoul(rest, NULL, 10);
        if (quota > 0 && period > 0 && quota < count * period) {
            count = (quota + period - 1) / period;
        }
    }
    return count;
}
