
#include "engine/kernel/descriptors.h"
#include "engine/kernel/file_functions.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/gate.h"
#include "engine/platform/region.h"

#include <pthread.h>
#include <stdio.h>
#include <stdio_ext.h>

int real_fflush(FILE *stream) __asm__("_IO_fflush");
FILE *first_stream(void) __asm__("_IO_iter_begin");
void reset_list_lock(void) __asm__("_IO_list_resetlock");
void push_cleanup(struct _pthread_cleanup_buffer *buffer, void (*function)(void *),
                  void *argument) __asm__("_pthread_cleanup_push");
void pop_cleanup(struct _pthread_cleanup_buffer *buffer, int runs) __asm__("_pthread_cleanup_pop");

/* The stream's own lock is lost with the stream. But stdio may also hold the list of streams, and
 * it chains records on the stack that a later longjmp would follow. */
void syscall_abandon(void)
{
    struct _pthread_cleanup_buffer buffer;
    push_cleanup(&buffer, NULL, NULL);
    buffer.__prev = NULL;
    pop_cleanup(&buffer, 0);
    reset_list_lock();
}

INTERPOSER int fflush(FILE *stream)
{
    if (stream != NULL) {
        file_functions_give_way(SITE_OF_CALLER, stream->_fileno);
    }
    if (stream != NULL || !gate_is_closed()) {
        return real_fflush(stream);
    }
    int result = 0;
    for (stream = first_stream(); stream != NULL; stream = stream->_chain) {
        if (!descriptors_is_foreign(stream->_fileno) && __fpending(stream) > 0 &&
            real_fflush(stream) != 0) {
            result = EOF;
        }
    }
    return result;
}
