/* Explains why a run may not make a system call. */
#pragma once

struct system_request {
    long number;
    const long *arguments;
    const void *address; /* of the trapped instruction; NULL if an interposer made the call */
};

/* Ends the run with an `error`. Without `advice`, it gives the usual advice for that call. */
_Noreturn void refusal_end_run(const struct system_request *request, const char *advice);
/* The same, for a run that would load a shared library. */
_Noreturn void refusal_of_loading(void);
