/* The gate: how code in a guest calls the engine directly, with no system call.
 *
 * A call is a plain C call through a stub (guest/stubs.h). If the guest is running on a stack of
 * its own, the stub moves to the engine's for as long as the call lasts. Both sides see the
 * prototypes below and those of backtick.h: the guest has a stub of each name, and the engine the
 * function. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/gate_accesses.h"
#include "engine/protocol/gate_atomics.h"
#include "engine/protocol/gate_memory.h"

#include <stdarg.h>

/* Low enough for a stub to name in one instruction, and just under AddressSanitizer's shadow. */
#define GATE_ADDRESS 0x7ff00000
#define GATE ((struct gate *)GATE_ADDRESS)

enum {
    /* The auxiliary vector has an entry of this type only in the simulation. */
    GATE_AUXILIARY_TYPE = 0x6274,
    /* System calls that only the simulation has. The first returns its argument. The second ends
     * the boot, if it has not ended; its argument is 1 if the constructors have all run. */
    GATE_SYSCALL_ECHO = 1022,
    GATE_SYSCALL_END_BOOT = 1023,
    GATE_CALLS_MAX = 256,
};

/* Assembly in the guest knows the offsets of the first five members. */
struct gate {
    char *stack;              /* to move to; NULL while the engine's is in use */
    void (*enter)(void);      /* moves there, and calls the function in r11 */
    void (*enter_wide)(void); /* the same, taking along 8 words of arguments on the stack */
    void (*calls[GATE_CALLS_MAX])(void); /* GATE_CALLS, and then GATE_API_CALLS */
    struct gate_frames frames;
    struct {
        uint64_t seed;
        size_t used;
        bool is_libcs;    /* libc is making a thread, which is no use of the heap by the program */
        bool is_diverted; /* for code that only a recording calls, which must move no block */
    } heap;
    struct gate_sight sight;
    struct gate_accesses accesses; /* last, since few runs touch the most of it */
};

/* A code address as a site. With the second tag, a recording also gives its callers. */
#define SITE_ADDRESS_TAG ((uintptr_t)1 << 63)
#define SITE_CALLERS_TAG ((uintptr_t)1 << 62)
/* Where the current function was called from. */
#define SITE_OF_CALLER ((bt_site)(((uintptr_t)__builtin_return_address(0) - 1) | SITE_ADDRESS_TAG))
#define SITE_OF_CALLERS ((bt_site)((uintptr_t)SITE_OF_CALLER | SITE_CALLERS_TAG))

enum lock_kind {
    LOCK_MUTEX,
    LOCK_RWLOCK,
    LOCK_SPIN,
    LOCK_STREAM,
    LOCK_ONCE,
    LOCK_GUARD,
    LOCK_SEMAPHORE,
    LOCK_BARRIER,
    LOCK_CONDITION,
    LOCK_KIND_COUNT
};

enum lock_action {
    LOCK_INITIALISE,
    LOCK_DESTROY,
    LOCK_ACQUIRE,
    LOCK_SHARE, /* as a reader */
    LOCK_RELEASE,
    LOCK_INSPECT,
};

/* What a call does about a lock that it cannot have at once. */
enum lock_patience {
    LOCK_WAITS, /* also for a call that takes nothing */
    LOCK_WAITS_A_WHILE,
    LOCK_GIVES_UP,
};

/* What a mutex's bytes say. Only the shim knows libc's layout of them. */
struct mutex_state {
    bool is_valid, is_destroyed, is_held, is_robust;
    bool checks_owner; /* libc itself refuses another's unlock, with EPERM */
};
typedef struct mutex_state mutex_reader(const void *mutex);

/* What the shim does for the engine. */
struct shim_services {
    /* Creates a thread that calls `function`. Returns 0 or an errno. */
    int (*host)(void (*function)(void *), void *argument, size_t stack_bytes);
    /* Lets go of one hold that the current thread has. */
    void (*release)(void *object, enum lock_kind kind);
    /* Clears the current thread's values of all keys, with no destructor. */
    void (*forget_keys)(void);
};

struct heap_places {
    char *start, *diverted_start;
    size_t size; /* of each, except that the diverted one has no more than this: */
};
#define GATE_DIVERTED_HEAP_BYTES ((size_t)4 << 30)

/* What libbacktick tells of the program that links it. */
struct linkage {
    const char *code_start, *code_end;                   /* libbacktick's own */
    const char *const *labels_start, *const *labels_end; /* of BT_SOMETIMES; some are NULL */
    int *error_number;                                   /* the main thread's errno */
    bool has_main, races_everywhere, asan_is_partial;
    bool is_exiting;           /* by exit, and not by _exit */
    struct heap_places *heaps; /* filled in once the constructors have run */
    int (*flush)(void);        /* every stream */
    bool (*has_buffers)(void); /* whether any stream has one */
    /* Around a drain, whose failures are to leave no mark on a stream that other nodes use. */
    void (*note_stream_flags)(void), (*put_back_stream_flags)(void);
    /* Under ASan, reports a read that the engine is about to make, if it is a bad one. Or NULL. */
    void (*check_read)(const void *start, size_t size);
};

/* The program. */
void gate_shim_is_loaded(const struct shim_services *services);
void gate_link(const struct linkage *linkage);
/* Comes after the constructors. Returns the body of the test to run, or NULL for main. */
void (*gate_begin_main(const void *main))(void);
/* Before a body: each of the test's `.boot`s in turn, for the guest to call, and then NULL. */
void (*gate_next_boot(void))(void);
_Noreturn void gate_end_test(void);
/* Comes before pthread_exit. */
void gate_thread_exits(void);
/* Returns whether exit would have nothing to do, so that _exit may take its place. */
bool gate_end_main(const void *main);
/* Returns if the process is not the one under test, or has a handler for the abort that follows. */
void gate_assertion_fails(const char *condition, const char *file, unsigned line);
_Noreturn void gate_crash(const char *message);
_Noreturn void gate_exceed_heap(void);

/* The calls of backtick.h that take a format. `error_number` is for its %m. */
_Noreturn void gate_fail(bt_site site, int error_number, const char *format, va_list arguments);
/* Before the arguments of gate_log are evaluated. */
void gate_log_begin(void);
void gate_log(bt_site site, int error_number, const char *format, va_list arguments);
void gate_outcome(bt_site site, int error_number, const char *format, va_list arguments);
/* The number is a bt_call's. */
uint32_t gate_invoke(bt_site site, const char *f, const char *key, const char *format,
                     va_list arguments);
void gate_ok(bt_site site, uint32_t id, const char *format, va_list arguments);

/* These two go around libc's own function. The first returns false where locks do nothing. For a
 * mutex it calls `read`, once other threads have had their turn. `result` is 0 or an errno, or a
 * barrier's own. `value` is a semaphore's, or how many holds a recursive mutex has. */
bool gate_lock_begin(bt_site site, void *object, enum lock_kind kind, enum lock_action action,
                     enum lock_patience patience, mutex_reader *read);
void gate_lock_end(bt_site site, void *object, enum lock_kind kind, enum lock_action action,
                   int result, int value);
/* Between them, for a lock that would spin: waits until it is released. */
void gate_lock_wait(bt_site site, void *object, enum lock_kind kind);

/* Conditions are the engine's own, since glibc's groups of waiters hide orders that POSIX allows.
 * One holds only its clock, in its first int, so all zero is a valid one. */
enum {
    GATE_CLOCK_OF_DESTROYED = -1
};

/* A wait on a condition is gate_lock_begin with LOCK_INSPECT, the mutex's release between
 * gate_condition_release and gate_condition_wait, and then its acquisition after
 * gate_condition_retake. `time` may be NULL. The wait returns 0, ETIMEDOUT, ECANCELED if the
 * thread should look for a cancellation, or EAGAIN if the boot must be ended first. */
void gate_condition_release(bt_site site, void *mutex, struct mutex_state state);
int gate_condition_wait(bt_site site, void *condition, int clock, const void *time);
void gate_condition_retake(bt_site site, void *mutex, struct mutex_state state);
void gate_condition_signal(bt_site site, void *condition, bool wakes_all);

/* Barriers are the engine's own too, since libc's cannot forget a thread that a crash has killed.
 * This is laid over a pthread_barrier_t. */
struct __attribute__((may_alias)) gate_barrier {
    unsigned count;
    unsigned complement; /* of the count, for as long as the barrier is initialised */
};

/* Goes between gate_lock_begin and gate_lock_end. Returns what pthread_barrier_wait does; or, to be
 * called again, EINTR once a signal's handler has run, and EAGAIN if the boot must be ended. */
int gate_barrier_wait(bt_site site, const struct gate_barrier *barrier, bool has_arrived);

/* Whether to try to create a thread now, before the snapshot. The kernel will say no, but libc has
 * then bound its calls and set itself up for threads, which every run would otherwise repeat. */
bool gate_wants_rehearsal(void);

/* A spare thread (kernel/calls/spares.h). This lies just above its stack, in a page that it writes
 * anyway. */
struct gate_spare {
    _Alignas(64) void *(*function)(void *);
    void *argument, *result;
    unsigned long handle;
    const int *id; /* which the kernel clears when the thread has ended */
    char *stack;
    bool is_join_owed; /* to libc */
};
enum {
    GATE_SPARES_MAX = 8
};
/* After the rehearsal: whether to create spares, each of which is announced first. */
bool gate_wants_spares(void);
/* If not, a spare ends as soon as its function returns, since libc would have nothing to do. */
bool gate_wants_thread_exits(void);
void gate_spare_announce(struct gate_spare *spare);
/* In place of pthread_create, once ended threads have been reaped. NULL if there is none. Unless it
 * has been started, only its stack is left, for the caller to create a thread on. */
struct gate_spare *gate_spare_take(bool *has_started);
/* These follow gate_thread_join. The first may give NULL. libc would refuse a thread that joins its
 * own joiner, but does not hear of one that waits for a spare. */
struct gate_spare *gate_spare_being_joined(void);
bool gate_join_is_mutual(void);

/* libc frees the stack of a detached thread only if that runs to its end, which a crash prevents.
 * So where there are nodes libc is not told of detaching, and the shim joins the threads that
 * nobody else will. The second gives the next of those, or 0. */
bool gate_reaps_threads(void);
unsigned long gate_thread_to_reap(void);

/* `handle` is a pthread_t. The two that check one return false after a misuse that is ignored. */
void gate_thread_create(bt_site site, const void *function, const void *argument, bool is_detached);
void gate_thread_created(bt_site site, unsigned long handle, int result);
bool gate_thread_join(bt_site site, unsigned long handle);
void gate_thread_joined(bt_site site, unsigned long handle, int result);
bool gate_thread_detach(bt_site site, unsigned long handle);
void gate_thread_cancelled(unsigned long handle);

/* A point for a task that is not preempted, before a call on a descriptor, or with -1 on `path`. */
void gate_file_call(bt_site site, int descriptor, const char *path);
/* Whether only another node, or an earlier boot, may use the descriptor. */
bool gate_is_foreign(int descriptor);

/* For rand and its kin. */
enum generators_owner {
    GENERATORS_OF_NODE,
    GENERATORS_OF_TEST,
    GENERATORS_OF_BOOT,
    GENERATORS_OF_OBSERVER,
    GENERATORS_OF_REAL
};
/* With GENERATORS_OF_NODE, `state` is set to a block that was zeroed when the node last booted. */
enum generators_owner gate_generators(size_t size, void **state);
unsigned gate_vary_seed(long seed);
void gate_entropy(void *bytes, size_t size);

/* A sanitizer has found a fault. These return only where it is to go on and print its report. */
void gate_asan_report(const char *kind, bool is_write, size_t size);
void gate_ubsan_report(const char *kind, const char *message, const char *file, unsigned line,
                       unsigned column);

/* clang-format off */
#define GATE_CALLS(X) \
    X(gate_next_boot) \
    X(gate_shim_is_loaded) X(gate_link) X(gate_begin_main) X(gate_end_test) X(gate_end_main) \
    X(gate_assertion_fails) X(gate_crash) X(gate_exceed_heap) X(gate_fail) X(gate_log) \
    X(gate_log_begin) X(gate_invoke) X(gate_ok) \
    X(gate_outcome) X(gate_lock_begin) X(gate_lock_end) X(gate_lock_wait) \
    X(gate_condition_release) X(gate_condition_wait) X(gate_condition_retake) \
    X(gate_condition_signal) X(gate_barrier_wait) X(gate_wants_rehearsal) \
    X(gate_wants_spares) X(gate_spare_announce) X(gate_spare_take) X(gate_spare_being_joined) \
    X(gate_join_is_mutual) X(gate_wants_thread_exits) \
    X(gate_thread_exits) X(gate_reaps_threads) X(gate_thread_to_reap) \
    X(gate_thread_create) X(gate_thread_created) X(gate_thread_join) \
    X(gate_thread_joined) X(gate_thread_detach) X(gate_thread_cancelled) \
    GATE_ACCESS_CALLS(X) GATE_MEMORY_CALLS(X) \
    GATE_ATOMIC_CALLS(X) \
    X(gate_file_call) X(gate_is_foreign) X(gate_generators) \
    X(gate_vary_seed) X(gate_entropy) X(gate_asan_report) X(gate_ubsan_report)

#define GATE_API_CALLS(X) \
    X(bt_advance_at) X(bt_after_at) X(bt_allow_begin_at) X(bt_allow_end) X(bt_always_at) \
    X(bt_assume_at) X(bt_assume_ordering_at) X(bt_await_at) X(bt_batch_items_at) X(bt_cancel_at) \
    X(bt_choose_at) X(bt_choose_str_at) X(bt_chosen_at) X(bt_chosen_str_at) X(bt_collect_at) \
    X(bt_cut_at) X(bt_declare) X(bt_derive_seed_at) X(bt_eventually_at) X(bt_every_at) \
    X(bt_expect_at) X(bt_expect_only_at) X(bt_fault_at) X(bt_fold_at) X(bt_for_each_at) \
    X(bt_halt_at) X(bt_has_choice) X(bt_heal_at) X(bt_hold) X(bt_hook_on_at) X(bt_join_at) \
    X(bt_link_at) X(bt_list_label) X(bt_network_at) X(bt_node_crash_at) X(bt_node_is_up) \
    X(bt_node_kill_at) X(bt_node_memory_at) X(bt_node_name) X(bt_node_restart_at) \
    X(bt_node_self_at) X(bt_node_skew_at) X(bt_node_spare_at) X(bt_node_stall_at) \
    X(bt_node_start_at) X(bt_nondet_at) X(bt_now_at) X(bt_offer_faults_from) X(bt_partition_at) \
    X(bt_pause_until_at) X(bt_pause_while_at) X(bt_push_at) X(bt_random_at) \
    X(bt_receive_label_at) X(bt_script_at) X(bt_send_at) X(bt_send_value_at) X(bt_settle_at) \
    X(bt_sleep_at) X(bt_slice_new_at) X(bt_snapshot_value_at) X(bt_sometimes_at) X(bt_spawn_at) \
    X(bt_spawn_on_at) X(bt_stamp_at) X(bt_stream_new_at) X(bt_timer_cancel_at) \
    X(bt_use_batch_at) X(bt_use_ordering_at) X(bt_use_snapshot_at) X(bt_watch_as_at) \
    X(bt_watch_at) X(bt_watch_with_at) X(bt_yield_at) \
    X(bt_history_at) X(bt_history_with_at) X(bt_failed_at) X(bt_unknown_at) \
    X(bt_node_exec_at) X(bt_node_await_at) X(bt_end_faults_at) X(bt_disk_at)
/* clang-format on */

/* Defines one of backtick.h's scalar types. */
#define GATE_SCALAR_TYPE(name, type, kind)                                                         \
    static const struct bt_field name##_field = {                                                  \
        NULL, 0, sizeof(type), sizeof(type), kind, false};                                         \
    const bt_type name = {#name, sizeof(type), &name##_field, 1, NULL}
