/* ThreadSanitizer's annotations, which code calls when it sees that it is instrumented. */
#include "engine/guest/interpose.h"
#include "engine/protocol/gate.h"

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

#define HOOK(name, annotation)                                                                     \
    INTERPOSER void __tsan_##name(void *address)                                                   \
    {                                                                                              \
        gate_annotate(ANNOTATION_##annotation, address, 0);                                        \
    }

#define ANNOTATION(name, annotation, size, ...)                                                    \
    INTERPOSER void name(const char *file, int line, const volatile void *address __VA_ARGS__)     \
    {                                                                                              \
        gate_annotate(ANNOTATION_##annotation, address, size);                                     \
    }
#define AND_SIZE , size_t size

HOOK(acquire, ACQUIRE)
HOOK(release, RELEASE)
HOOK(ignore_thread_begin, BEGIN_IGNORING)
HOOK(ignore_thread_end, END_IGNORING)
ANNOTATION(AnnotateHappensAfter, ACQUIRE, 0, )
ANNOTATION(AnnotateHappensBefore, RELEASE, 0, )
ANNOTATION(WTFAnnotateHappensAfter, ACQUIRE, 0, )
ANNOTATION(WTFAnnotateHappensBefore, RELEASE, 0, )
ANNOTATION(AnnotateRWLockAcquired, ACQUIRE, 0, )
ANNOTATION(AnnotateRWLockReleased, RELEASE, 0, )
ANNOTATION(AnnotateBenignRace, BENIGN_RACE, 1, )
ANNOTATION(AnnotateBenignRaceSized, BENIGN_RACE, size, AND_SIZE)
ANNOTATION(WTFAnnotateBenignRaceSized, BENIGN_RACE, size, AND_SIZE)
ANNOTATION(AnnotateIgnoreReadsBegin, BEGIN_IGNORING, 0, )
ANNOTATION(AnnotateIgnoreReadsEnd, END_IGNORING, 0, )
ANNOTATION(AnnotateIgnoreWritesBegin, BEGIN_IGNORING, 0, )
ANNOTATION(AnnotateIgnoreWritesEnd, END_IGNORING, 0, )

/* What a lock of the program's own does between these is its own affair. */
HOOK(mutex_pre_lock, BEGIN_IGNORING)
HOOK(mutex_post_unlock, END_IGNORING)
HOOK(mutex_pre_signal, BEGIN_IGNORING)
HOOK(mutex_post_signal, END_IGNORING)
HOOK(mutex_pre_divert, END_IGNORING)
HOOK(mutex_post_divert, BEGIN_IGNORING)

INTERPOSER void __tsan_mutex_post_lock(void *mutex, unsigned flags, int recursion)
{
    enum {
        TRY_LOCK_FAILED = 1 << 5
    };
    gate_annotate(ANNOTATION_END_IGNORING, mutex, 0);
    if ((flags & TRY_LOCK_FAILED) == 0) {
        gate_annotate(ANNOTATION_ACQUIRE, mutex, 0);
    }
}

INTERPOSER int __tsan_mutex_pre_unlock(void *mutex, unsigned flags)
{
    gate_annotate(ANNOTATION_RELEASE, mutex, 0);
    gate_annotate(ANNOTATION_BEGIN_IGNORING, mutex, 0);
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */

/* The rest tell the engine nothing, so their parameters do not matter. */
#define NOTHING(name) INTERPOSER long name(void) __attribute__((alias("do_nothing")));

static long do_nothing(void)
{
    return 0;
}

/* clang-format off */
#define IDLE_HOOKS(X) \
    X(atomic_signal_fence) X(flush_memory) X(mutex_create) X(mutex_destroy) \
    X(check_no_mutexes_held) X(external_register_tag) X(external_register_header) \
    X(external_assign_tag) X(external_read) X(external_write) X(get_current_fiber) \
    X(create_fiber) X(destroy_fiber) X(switch_to_fiber) X(set_fiber_name)

#define IDLE_ANNOTATIONS(X) \
    X(CondVarSignal) X(CondVarSignalAll) X(CondVarWait) X(EnableRaceDetection) X(ExpectRace) \
    X(FlushExpectedRaces) X(FlushState) X(IgnoreSyncBegin) X(IgnoreSyncEnd) \
    X(MemoryIsInitialized) X(MemoryIsUninitialized) X(MutexIsNotPHB) X(MutexIsUsedAsCondVar) \
    X(NewMemory) X(NoOp) X(PCQCreate) X(PCQDestroy) X(PCQGet) X(PCQPut) X(PublishMemoryRange) \
    X(RWLockCreate) X(RWLockCreateStatic) X(RWLockDestroy) X(ThreadName) X(TraceMemory) \
    X(UnpublishMemoryRange)
/* clang-format on */

#define IDLE_HOOK(name) NOTHING(__tsan_##name)
#define IDLE_ANNOTATION(name) NOTHING(Annotate##name)

IDLE_HOOKS(IDLE_HOOK)
IDLE_ANNOTATIONS(IDLE_ANNOTATION)
NOTHING(RunningOnValgrind)
NOTHING(ThreadSanitizerQuery)
