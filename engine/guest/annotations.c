/* ThreadSanitizer's annotations, which code calls when it sees that it is instrumented, and the
 * hooks that tell the engine nothing. None of them does anything, so their parameters do not
 * matter. */
#include "engine/guest/interpose.h"

#define NOTHING(name) INTERPOSER long name(void) __attribute__((alias("do_nothing")));

static long do_nothing(void)
{
    return 0;
}

/* clang-format off */
#define HOOKS(X) \
    X(func_entry) X(func_exit) X(atomic_signal_fence) X(vptr_update) X(vptr_read) \
    X(ignore_thread_begin) X(ignore_thread_end) X(acquire) X(release) X(flush_memory) \
    X(mutex_create) X(mutex_destroy) X(mutex_pre_lock) X(mutex_post_lock) X(mutex_pre_unlock) \
    X(mutex_post_unlock) X(mutex_pre_signal) X(mutex_post_signal) X(mutex_pre_divert) \
    X(mutex_post_divert) X(check_no_mutexes_held) X(external_register_tag) \
    X(external_register_header) X(external_assign_tag) X(external_read) X(external_write) \
    X(get_current_fiber) X(create_fiber) X(destroy_fiber) X(switch_to_fiber) X(set_fiber_name)

#define ANNOTATIONS(X) \
    X(BenignRace) X(BenignRaceSized) X(CondVarSignal) X(CondVarSignalAll) X(CondVarWait) \
    X(EnableRaceDetection) X(ExpectRace) X(FlushExpectedRaces) X(FlushState) X(HappensAfter) \
    X(HappensBefore) X(IgnoreReadsBegin) X(IgnoreReadsEnd) X(IgnoreSyncBegin) X(IgnoreSyncEnd) \
    X(IgnoreWritesBegin) X(IgnoreWritesEnd) X(MemoryIsInitialized) X(MemoryIsUninitialized) \
    X(MutexIsNotPHB) X(MutexIsUsedAsCondVar) X(NewMemory) X(NoOp) X(PCQCreate) X(PCQDestroy) \
    X(PCQGet) X(PCQPut) X(PublishMemoryRange) X(RWLockAcquired) X(RWLockCreate) \
    X(RWLockCreateStatic) X(RWLockDestroy) X(RWLockReleased) X(ThreadName) X(TraceMemory) \
    X(UnpublishMemoryRange)
/* clang-format on */

#define HOOK(name) NOTHING(__tsan_##name)
#define ANNOTATION(name) NOTHING(Annotate##name)

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wbuiltin-declaration-mismatch"

HOOKS(HOOK)
ANNOTATIONS(ANNOTATION)
NOTHING(RunningOnValgrind)
NOTHING(WTFAnnotateBenignRaceSized)
NOTHING(WTFAnnotateHappensAfter)
NOTHING(WTFAnnotateHappensBefore)
