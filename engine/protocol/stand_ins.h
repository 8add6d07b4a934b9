/* The functions of libc for which the shim reports every byte that they share, when instrumented
 * code calls them. It also stands in for some that make system calls, take libc's locks or call
 * back, which are not listed. */
#pragma once

/* Each name ends with a space. */
#define STAND_INS_REPORTED                                                                         \
    "memcpy memmove mempcpy memset memccpy memchr memrchr rawmemchr memmem memcmp bcmp bcopy "     \
    "bzero explicit_bzero wmemcpy wmemmove wmemset wcslen __memcpy_chk __memmove_chk "             \
    "__mempcpy_chk __memset_chk __explicit_bzero_chk strlen strnlen strcpy stpcpy strncpy "        \
    "stpncpy strcat strncat __strcpy_chk __stpcpy_chk __strncpy_chk __stpncpy_chk __strcat_chk "   \
    "__strncat_chk strdup strndup strcmp strncmp strcasecmp strncasecmp strchr strchrnul "         \
    "strrchr strstr strcasestr strspn strcspn strpbrk strsep strtok strtok_r strtol "              \
    "strtoul strtoll strtoull strtod strtof atoi atol atoll atof sprintf vsprintf snprintf "       \
    "vsnprintf __sprintf_chk __vsprintf_chk __snprintf_chk __vsnprintf_chk __isoc99_sscanf "       \
    "__isoc99_vsscanf getenv rand_r "
