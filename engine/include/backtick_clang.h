/* Included ahead of each file that clang compiles with race points. Its -fsanitize=thread makes one
 * call for both kinds of compare-exchange, which has no way to say that a weak one has failed. So
 * the weak ones are sent to a call of their own, where backtick is there to answer it. */
#if defined(__clang__) && !defined(__ASSEMBLER__) && !defined(BT_WEAK_EXCHANGE_)
#if __has_feature(thread_sanitizer)
#pragma clang system_header

#ifdef __cplusplus
extern "C" bool
#else
_Bool
#endif
__tsan_weak_exchange(const volatile void *object, volatile void *expected,
                     const volatile void *desired, __SIZE_TYPE__ size, int order, int failure_order)
    __attribute__((weak));

#define BT_MAY_FAIL_(object, expected)                                                             \
    (__tsan_weak_exchange != 0 && sizeof *(object) == sizeof *(expected) &&                        \
     sizeof *(object) <= 8 && __atomic_always_lock_free(sizeof *(object), 0))

#define BT_WEAK_EXCHANGE_(object, expected, desired, order, failure_order)                         \
    __tsan_weak_exchange((object), (expected), (desired), sizeof *(expected), (order),             \
                         (failure_order))

#define BT_WEAK_EXCHANGE_VALUE_(object, expected, desired, order, failure_order)                   \
    __extension__({                                                                                \
        __typeof__(*(expected)) bt_desired_ = (desired);                                           \
        BT_WEAK_EXCHANGE_(object, expected, __builtin_addressof(bt_desired_), order,               \
                          failure_order);                                                          \
    })

#define __c11_atomic_compare_exchange_weak(object, expected, desired, order, failure_order)        \
    (BT_MAY_FAIL_(object, expected)                                                                \
         ? BT_WEAK_EXCHANGE_VALUE_(object, expected, desired, order, failure_order)                \
         : __c11_atomic_compare_exchange_weak(object, expected, desired, order, failure_order))

#define __atomic_compare_exchange_n(object, expected, desired, is_weak, order, failure_order)      \
    ((is_weak) && BT_MAY_FAIL_(object, expected)                                                   \
         ? BT_WEAK_EXCHANGE_VALUE_(object, expected, desired, order, failure_order)                \
         : __atomic_compare_exchange_n(object, expected, desired, 0, order, failure_order))

#define __atomic_compare_exchange(object, expected, desired, is_weak, order, failure_order)        \
    ((is_weak) && BT_MAY_FAIL_(object, expected)                                                   \
         ? BT_WEAK_EXCHANGE_(object, expected, desired, order, failure_order)                      \
         : __atomic_compare_exchange(object, expected, desired, 0, order, failure_order))

#endif
#endif
