/* The character devices, and the run's standard input, output and error. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct open_file;

/* The kernel's numbers for them. */
enum {
    DEVICE_MAJOR = 1,
    DEVICE_NULL = 3,
    DEVICE_ZERO = 5,
    DEVICE_FULL = 7,
    DEVICE_RANDOM = 8,
    DEVICE_URANDOM = 9,
    DEVICE_CONTROL = 200, /* /dev/backtick; Linux has none of this number */
};

/* Neither has a hold yet. The first gives NULL if there is no such device. */
struct open_file *device_open(dev_t number, int flags);
struct open_file *device_open_standard(int descriptor);

bool device_is(const struct open_file *file);
bool device_is_zero(const struct open_file *file);
