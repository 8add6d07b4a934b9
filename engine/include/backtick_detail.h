/* What the macros of backtick.h expand to. Nothing here is for programs to use by name. */
#ifndef BACKTICK_DETAIL_H
#define BACKTICK_DETAIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

#define BT_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#define BT_NORETURN __attribute__((noreturn))
#define BT_UNUSED __attribute__((unused))
#define BT_QUOTE(word) #word
#define BT_TEXT(word) BT_QUOTE(word)
#define BT_PASTE(left, right) left##right
#define BT_JOIN(left, right) BT_PASTE(left, right)

/* "file:line" */
typedef const char *bt_site;
#define BT_HERE (__FILE__ ":" BT_TEXT(__LINE__))

#define BT_33RD(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18,   \
                a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, a33, ...)    \
    a33
#define BT_COUNT(...)                                                                              \
    BT_33RD(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15,   \
            14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define BT_IF_SEVERAL(y, n, ...)                                                                   \
    BT_33RD(__VA_ARGS__, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y, y,   \
            y, y, y, y, y, y, y, n, 0)
#define BT_EACH(f, t, ...) BT_JOIN(BT_EACH_, BT_COUNT(__VA_ARGS__))(f, t, __VA_ARGS__)
#define BT_EACH_1(f, t, a) f(t, a)
#define BT_EACH_2(f, t, a, ...) f(t, a), BT_EACH_1(f, t, __VA_ARGS__)
#define BT_EACH_3(f, t, a, ...) f(t, a), BT_EACH_2(f, t, __VA_ARGS__)
#define BT_EACH_4(f, t, a, ...) f(t, a), BT_EACH_3(f, t, __VA_ARGS__)
#define BT_EACH_5(f, t, a, ...) f(t, a), BT_EACH_4(f, t, __VA_ARGS__)
#define BT_EACH_6(f, t, a, ...) f(t, a), BT_EACH_5(f, t, __VA_ARGS__)
#define BT_EACH_7(f, t, a, ...) f(t, a), BT_EACH_6(f, t, __VA_ARGS__)
#define BT_EACH_8(f, t, a, ...) f(t, a), BT_EACH_7(f, t, __VA_ARGS__)
#define BT_EACH_9(f, t, a, ...) f(t, a), BT_EACH_8(f, t, __VA_ARGS__)
#define BT_EACH_10(f, t, a, ...) f(t, a), BT_EACH_9(f, t, __VA_ARGS__)
#define BT_EACH_11(f, t, a, ...) f(t, a), BT_EACH_10(f, t, __VA_ARGS__)
#define BT_EACH_12(f, t, a, ...) f(t, a), BT_EACH_11(f, t, __VA_ARGS__)
#define BT_EACH_13(f, t, a, ...) f(t, a), BT_EACH_12(f, t, __VA_ARGS__)
#define BT_EACH_14(f, t, a, ...) f(t, a), BT_EACH_13(f, t, __VA_ARGS__)
#define BT_EACH_15(f, t, a, ...) f(t, a), BT_EACH_14(f, t, __VA_ARGS__)
#define BT_EACH_16(f, t, a, ...) f(t, a), BT_EACH_15(f, t, __VA_ARGS__)
#define BT_EACH_17(f, t, a, ...) f(t, a), BT_EACH_16(f, t, __VA_ARGS__)
#define BT_EACH_18(f, t, a, ...) f(t, a), BT_EACH_17(f, t, __VA_ARGS__)
#define BT_EACH_19(f, t, a, ...) f(t, a), BT_EACH_18(f, t, __VA_ARGS__)
#define BT_EACH_20(f, t, a, ...) f(t, a), BT_EACH_19(f, t, __VA_ARGS__)
#define BT_EACH_21(f, t, a, ...) f(t, a), BT_EACH_20(f, t, __VA_ARGS__)
#define BT_EACH_22(f, t, a, ...) f(t, a), BT_EACH_21(f, t, __VA_ARGS__)
#define BT_EACH_23(f, t, a, ...) f(t, a), BT_EACH_22(f, t, __VA_ARGS__)
#define BT_EACH_24(f, t, a, ...) f(t, a), BT_EACH_23(f, t, __VA_ARGS__)
#define BT_EACH_25(f, t, a, ...) f(t, a), BT_EACH_24(f, t, __VA_ARGS__)
#define BT_EACH_26(f, t, a, ...) f(t, a), BT_EACH_25(f, t, __VA_ARGS__)
#define BT_EACH_27(f, t, a, ...) f(t, a), BT_EACH_26(f, t, __VA_ARGS__)
#define BT_EACH_28(f, t, a, ...) f(t, a), BT_EACH_27(f, t, __VA_ARGS__)
#define BT_EACH_29(f, t, a, ...) f(t, a), BT_EACH_28(f, t, __VA_ARGS__)
#define BT_EACH_30(f, t, a, ...) f(t, a), BT_EACH_29(f, t, __VA_ARGS__)
#define BT_EACH_31(f, t, a, ...) f(t, a), BT_EACH_30(f, t, __VA_ARGS__)
#define BT_EACH_32(f, t, a, ...) f(t, a), BT_EACH_31(f, t, __VA_ARGS__)

/* False, and unlike the constant it may go unused without a warning. */
static inline bool bt_never(void)
{
    return false;
}

enum bt_kind {
    BT_KIND_UNKNOWN,
    BT_KIND_SIGNED,
    BT_KIND_UNSIGNED,
    BT_KIND_CHAR,
    BT_KIND_BOOL,
    BT_KIND_FLOAT,
    BT_KIND_STRING,
    BT_KIND_OTHER
};

struct bt_field {
    const char *name; /* NULL in a scalar type */
    size_t offset, size, element_size;
    enum bt_kind kind;
    bool is_array;
};

/* It has either fields or a way to print. */
typedef struct bt_type {
    const char *name;
    size_t size;
    const struct bt_field *fields;
    size_t field_count;
    void (*print)(char *text, size_t size, const void *value);
} bt_type;

enum bt_verb {
    BT_VERB_RELEASE,
    BT_VERB_RELEASE_VALUES,
    BT_VERB_RELEASE_ALL,
    BT_VERB_RELEASE_EMPTY,
    BT_VERB_REVEAL,
    BT_VERB_REVEAL_NEXT,
    BT_VERB_REVEAL_LATEST,
    BT_VERB_KEEP,
    BT_VERB_NEXT,
    BT_VERB_ORDER,
    BT_VERB_PAUSE,
    BT_VERB_RESUME,
    BT_VERB_AUTO_PAUSE,
    BT_VERB_PAUSE_UNTIL_COUNT,
    BT_VERB_PAUSE_UNTIL_VERSIONS
};

typedef struct bt_choices bt_choices;

enum bt_declares {
    BT_DECLARES_TEST,
    BT_DECLARES_AXIS,
    BT_DECLARES_FILTER
};

/* Holds one option of a test, so that an option which is given twice loses nothing. */
struct bt_option {
    int mode;
    uint64_t runs;
    void (*setup)(void);
    bool (*assume)(const bt_choices *);
    void (*boot)(void);
};

/* Something at file scope. A constructor hands it to the library. */
struct bt_declaration {
    enum bt_declares declares;
    const char *name, *unit;
    bt_site site;
    int line;
    void (*body)(void);
    const struct bt_option *options;
    size_t option_count;
};
void bt_declare(const struct bt_declaration *declaration);

/* Each ".field = value" becomes an assignment, so that in C++ too they may come in any order. */
#define BT_ASSIGN(object, assignment) (void)(object assignment)

#define BT_DECLARE(unique, what, title, function, ...)                                             \
    __attribute__((constructor)) static void BT_JOIN(bt_declare_, unique)(void)                    \
    {                                                                                              \
        static struct bt_option bt_options[BT_COUNT(__VA_ARGS__)];                                 \
        static const struct bt_declaration bt_this = {                                             \
            (what),   (title),    __BASE_FILE__, BT_HERE,                                          \
            __LINE__, (function), bt_options,    BT_COUNT(__VA_ARGS__)};                           \
        size_t bt_place = 0;                                                                       \
        BT_EACH(BT_ASSIGN, bt_options[bt_place++], __VA_ARGS__);                                   \
        bt_declare(&bt_this);                                                                      \
    }

#define BT_TEST_WITH(name, ...)                                                                    \
    static void bt_test_##name(void);                                                              \
    BT_DECLARE(test_##name, BT_DECLARES_TEST, #name, bt_test_##name, __VA_ARGS__)                  \
    static void bt_test_##name(void)

#define BT_AXIS_OF(type, name, choice)                                                             \
    static type name(void)                                                                         \
    {                                                                                              \
        return choice;                                                                             \
    }                                                                                              \
    static void bt_axis_##name(void)                                                               \
    {                                                                                              \
        (void)name();                                                                              \
    }                                                                                              \
    BT_DECLARE(axis_##name, BT_DECLARES_AXIS, #name, bt_axis_##name, )                             \
    struct bt_declaration

BT_NORETURN BT_PRINTF(2, 3) void bt_fail_at(bt_site site, const char *format, ...);
#define BT_CHECK_SAYING(text, condition, ...)                                                      \
    ((condition) ? (void)0 : bt_fail_at(BT_HERE, __VA_ARGS__))
#define BT_CHECK_ALONE(text, condition) BT_CHECK_SAYING(text, condition, "%s is false", text)

void bt_sometimes_at(bt_site site, bool condition, const char *label);

/* The cleanup runs however the statement is left. */
int bt_allow_begin_at(bt_site site, const char *reason);
void bt_allow_end(const int *token);
#define BT_ALLOWING(reason, ...)                                                                   \
    do {                                                                                           \
        BT_UNUSED __attribute__((cleanup(bt_allow_end))) const int bt_token =                      \
            bt_allow_begin_at(BT_HERE, reason);                                                    \
        __VA_ARGS__;                                                                               \
    } while (0)

#define BT_ADDRESS(pointer) ((const void *)(uintptr_t)(pointer))

/* A copy that lasts for the run, or for good if it is made before the first. */
const void *bt_hold(const void *bytes, size_t size);
/* Accepts NULL. */
void bt_list_label(const char *label);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

/* What each language must say in its own way. */
#ifndef __cplusplus
/* Uses its arguments, as far as warnings go, without evaluating them. */
static inline int bt_discard(int first, ...)
{
    return first;
}
#define BT_DISCARD(...) (0 ? (void)bt_discard(0, __VA_ARGS__) : (void)0)

/* clang-format off */
#define BT_KIND(value)                                                                             \
    _Generic((value),                                                                              \
        signed char: BT_KIND_SIGNED, short: BT_KIND_SIGNED, int: BT_KIND_SIGNED,                   \
        long: BT_KIND_SIGNED, long long: BT_KIND_SIGNED,                                           \
        unsigned char: BT_KIND_UNSIGNED, unsigned short: BT_KIND_UNSIGNED,                         \
        unsigned: BT_KIND_UNSIGNED, unsigned long: BT_KIND_UNSIGNED,                               \
        unsigned long long: BT_KIND_UNSIGNED,                                                      \
        char: BT_KIND_CHAR, bool: BT_KIND_BOOL,                                                    \
        float: BT_KIND_FLOAT, double: BT_KIND_FLOAT, long double: BT_KIND_FLOAT,                   \
        char *: BT_KIND_STRING, const char *: BT_KIND_STRING,                                      \
        default: BT_KIND_OTHER)
/* clang-format on */

/* An array is what decays to a pointer of another type. */
#define BT_IS_ARRAY(value)                                                                         \
    (__builtin_classify_type(value) == __builtin_classify_type((void *)0) &&                       \
     !__builtin_types_compatible_p(__typeof__(value), __typeof__(((void)0, (value)))))
#define BT_ELEMENT(value) (__builtin_choose_expr(BT_IS_ARRAY(value), (value), &(value))[0])
#define BT_SHAPE(name, offset, size, value, is_array)                                              \
    {                                                                                              \
        name, offset, size, sizeof(__typeof__(BT_ELEMENT(value))), BT_KIND(BT_ELEMENT(value)),     \
            is_array                                                                               \
    }
#define BT_FIELD(type, field)                                                                      \
    BT_SHAPE(#field, offsetof(type, field), sizeof(((type *)0)->field), ((type *)0)->field,        \
             BT_IS_ARRAY(((type *)0)->field))
/* Takes a pointer, or an array that stands for one. */
#define BT_POINTEE(pointer)                                                                        \
    ((struct bt_field)BT_SHAPE(NULL, 0,                                                            \
                               __builtin_choose_expr(BT_IS_ARRAY(pointer),                         \
                                                     sizeof(__typeof__(pointer)),                  \
                                                     sizeof(*(pointer))),                          \
                               *(pointer), BT_IS_ARRAY(pointer) | BT_IS_ARRAY(*(pointer))))

#define BT_ITEMS_AS(kind, type, ...)                                                               \
    ((bt_items){(type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / (sizeof(type)),             \
                sizeof(type), kind})
/* One floating-point term makes a sum floating point, where an initialiser would truncate it. */
#define BT_SUM(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, a18,    \
               a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, ...)          \
    ((a1) + (a2) + (a3) + (a4) + (a5) + (a6) + (a7) + (a8) + (a9) + (a10) + (a11) + (a12) +        \
     (a13) + (a14) + (a15) + (a16) + (a17) + (a18) + (a19) + (a20) + (a21) + (a22) + (a23) +       \
     (a24) + (a25) + (a26) + (a27) + (a28) + (a29) + (a30) + (a31) + (a32))
#define BT_INTS_KIND(...)                                                                          \
    (BT_KIND(BT_SUM(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, \
                    0, 0, 0, 0, 0, 0, 0, 0, 0, 0)) == BT_KIND_FLOAT                                \
         ? BT_KIND_FLOAT                                                                           \
         : BT_KIND_SIGNED)

/* Constant labels go into a section, so that one that no run reaches is still known. */
#define BT_SOMETIMES_LISTED(condition, label)                                                      \
    __extension__({                                                                                \
        __attribute__((used, section("bt_sometimes"))) static const char *const bt_label =         \
            __builtin_constant_p(label) ? (label) : NULL;                                          \
        bt_sometimes_at(BT_HERE, (condition), (label));                                            \
    })

#define BT_ITEMS_OF(type, ...) BT_ITEMS_AS(BT_KIND(*(type *)0), type, __VA_ARGS__)
#define BT_INTS_OF(...) BT_ITEMS_AS(BT_INTS_KIND(__VA_ARGS__), int64_t, __VA_ARGS__)
#define BT_NO_ITEMS ((bt_items){NULL, 0, 0, BT_KIND_UNKNOWN})
#define BT_SETTINGS(type, ...) ((type){__VA_ARGS__})
#else
extern "C++" {
#include <initializer_list>
#include <type_traits>

template <typename... Arguments> int bt_discard(const Arguments &...)
{
    return 0;
}
#define BT_DISCARD(...) (false ? (void)bt_discard(__VA_ARGS__) : (void)0)

template <typename Given> constexpr bt_kind bt_kind_of()
{
    using Type = std::remove_cv_t<Given>;
    if constexpr (std::is_enum_v<Type>) {
        return bt_kind_of<std::underlying_type_t<Type>>();
    }
    return std::is_same_v<Type, bool>                                           ? BT_KIND_BOOL
           : std::is_same_v<Type, char>                                         ? BT_KIND_CHAR
           : std::is_floating_point_v<Type>                                     ? BT_KIND_FLOAT
           : std::is_signed_v<Type>                                             ? BT_KIND_SIGNED
           : std::is_unsigned_v<Type>                                           ? BT_KIND_UNSIGNED
           : std::is_same_v<Type, char *> || std::is_same_v<Type, const char *> ? BT_KIND_STRING
                                                                                : BT_KIND_OTHER;
}

template <typename Type> constexpr bt_field bt_shape_of(const char *name, size_t offset)
{
    using Element = std::remove_extent_t<Type>;
    return {
        name, offset, sizeof(Type), sizeof(Element), bt_kind_of<Element>(), std::is_array_v<Type>};
}
#define BT_FIELD(type, field)                                                                      \
    bt_shape_of<decltype(((type *)0)->field)>(#field, offsetof(type, field))
template <typename Type> using bt_pointee = std::remove_pointer_t<std::remove_reference_t<Type>>;
#define BT_POINTEE(pointer) bt_shape_of<bt_pointee<decltype((pointer))>>(nullptr, 0)

/* A temporary would die with its statement, where C's lasts for the block, so the run keeps it. */
template <typename Items, typename Type>
Items bt_items_of(std::initializer_list<Type> items, bt_kind kind = bt_kind_of<Type>())
{
    static_assert(std::is_trivially_copyable_v<Type>, "items are copied as bytes");
    return {bt_hold(items.begin(), items.size() * sizeof(Type)), items.size(), sizeof(Type), kind};
}
template <typename Items, typename... Numbers> Items bt_ints_of(Numbers... numbers)
{
    return bt_items_of<Items, int64_t>({static_cast<int64_t>(numbers)...},
                                       (std::is_floating_point_v<Numbers> || ...) ? BT_KIND_FLOAT
                                                                                  : BT_KIND_SIGNED);
}
#define BT_ITEMS_OF(type, ...) (bt_items_of<bt_items, type>({__VA_ARGS__}))
#define BT_INTS_OF(...) bt_ints_of<bt_items>(__VA_ARGS__)
#define BT_NO_ITEMS (bt_items())

#define BT_SETTINGS(type, ...)                                                                     \
    __extension__({                                                                                \
        type bt_settings = {};                                                                     \
        BT_EACH(BT_ASSIGN, bt_settings, __VA_ARGS__);                                              \
        bt_settings;                                                                               \
    })

/* Inline functions and templates cannot share a section with the rest, so a constructor lists each
 * constant label. */
template <const char *const *label> struct bt_listed {
    static inline const bool is_done = (bt_list_label(*label), true);
};
#define BT_SOMETIMES_LISTED(condition, label)                                                      \
    __extension__({                                                                                \
        static const char *const bt_label = __builtin_constant_p(label) ? (label) : nullptr;       \
        (void)&bt_listed<&bt_label>::is_done;                                                      \
        bt_sometimes_at(BT_HERE, static_cast<bool>(condition), (label));                           \
    })
}
#endif

#endif
