/* How C expands a tracepoint. Part of <wraptrace/wraptrace.h>; nothing here is for direct use. */
#ifndef WRAPTRACE_SITE_C_H
#define WRAPTRACE_SITE_C_H

#include <wraptrace/site_check_c.h>
#include <wraptrace/site_pack.h>

/*
 * The sites of one executable or shared object form an array in a section, so all are known before
 * their first hit. The first of its translation units to start loads them all.
 */
extern wtr_packing_site __start_wtr_sites_2[] __attribute__((weak)) WTR_HIDDEN_; /* NOLINT */
extern wtr_packing_site __stop_wtr_sites_2[] __attribute__((weak)) WTR_HIDDEN_;  /* NOLINT */
extern WTR_HIDDEN_ size_t wtr_units_2_;
__attribute__((weak)) size_t wtr_units_2_ = 0;

/* Weak, so that a module without sites does not need the library. A site's own calls are not. */
static void wtr_load_list_(const wtr_site_list *) __attribute__((weakref("wtr_site_list_load")));
static void wtr_unload_list_(const wtr_site_list *)
    __attribute__((weakref("wtr_site_list_unload")));

__attribute__((constructor(101))) WTR_UNTRACED_ static void wtr_load_(void)
{
    const wtr_site_list list = {__start_wtr_sites_2, __stop_wtr_sites_2, NULL};
    if (wtr_units_2_++ == 0 && wtr_load_list_)
        wtr_load_list_(&list);
}

__attribute__((destructor(101))) WTR_UNTRACED_ static void wtr_unload_(void)
{
    const wtr_site_list list = {__start_wtr_sites_2, __stop_wtr_sites_2, NULL};
    if (--wtr_units_2_ == 0 && wtr_unload_list_)
        wtr_unload_list_(&list);
}

/*
 * gcc lets a goto or a switch jump over a WTR_SCOPE, and still runs its cleanup, on whatever the
 * stack held. `check` ties the gate to this address, and is spoiled when the scope is left, so only
 * a scope that was entered records an exit.
 */
struct wtr_scope_ {
    const wtr_gate *volatile gate;
    wtr_site *site;
    volatile uintptr_t check;
    uint64_t task;
};

WTR_INLINE_ uintptr_t wtr_scope_check_(const wtr_gate *gate, const void *scope)
{
    return ((uintptr_t)gate ^ 0x5C09E5C0) + (uintptr_t)scope;
}

WTR_INLINE_ void wtr_clean_up_(struct wtr_scope_ *scope)
{
    const wtr_gate *gate;
    __asm__ volatile("" : "=m"(*scope)); /* the compiler may not reason about unset values */
    gate = scope->gate;
    if (scope->check != wtr_scope_check_(gate, scope))
        return;
    scope->check = 0;
    if (wtr_is_on_(&gate->state, scope->site))
        wtr_write_exit_(gate, scope->site, &scope->task);
}

struct wtr_result_scope_ {
    struct wtr_scope_ scope;
    wtr_result_ result;
};

WTR_INLINE_ void wtr_clean_up_result_(struct wtr_result_scope_ *both)
{
    __asm__ volatile("" : : "r"(both) : "memory"); /* as in wtr_clean_up_ */
    if (both->scope.check == wtr_scope_check_(both->scope.gate, &both->scope) &&
        wtr_write_result_(&both->result))
        both->scope.check = 0;
    else
        wtr_clean_up_(&both->scope);
}

/* clang-format off */

/*
 * C has no templates, so a function is defined beforehand for each shape of up to four operands, and
 * a site picks its own. The others pack in line. A shape's code is a 1, and a digit for each operand.
 */
#define WTR_SHAPES_0_(m, c, t) m(c, t)
#define WTR_SHAPES_1_(m, c, t) m(c##1, t "i") m(c##2, t "l") m(c##3, t "s")
#define WTR_SHAPES_2_(m, c, t) \
    WTR_SHAPES_1_(m, c##1, t "i") WTR_SHAPES_1_(m, c##2, t "l") WTR_SHAPES_1_(m, c##3, t "s")
#define WTR_SHAPES_3_(m, c, t) \
    WTR_SHAPES_2_(m, c##1, t "i") WTR_SHAPES_2_(m, c##2, t "l") WTR_SHAPES_2_(m, c##3, t "s")
#define WTR_SHAPES_4_(m, c, t) \
    WTR_SHAPES_3_(m, c##1, t "i") WTR_SHAPES_3_(m, c##2, t "l") WTR_SHAPES_3_(m, c##3, t "s")

#define WTR_UP_TO_4_(step) \
    count > 0 ? step(&hit) : (void)0, count > 1 ? step(&hit) : (void)0, \
    count > 2 ? step(&hit) : (void)0, count > 3 ? step(&hit) : (void)0,

WTR_INLINE_ void wtr_write_shape_(const wtr_gate *gate, const wtr_site *site, const char *types,
                                  size_t count, const uint64_t *words)
{
    uint64_t scratch[4];
    wtr_hit_ hit = WTR_HIT_VALUE_(gate, site, types, words, scratch, 0);
    WTR_RECORD_(hit, count, count, WTR_UP_TO_4_(wtr_measure_), WTR_UP_TO_4_(wtr_pack_),
                WTR_UP_TO_4_(wtr_copy_));
}

#define WTR_DEFINE_WRITER_(code, types) \
    WTR_SHARED_ void wtr_write_##code##_(const wtr_gate *gate, const wtr_site *site, uint64_t a, \
                                         uint64_t b, uint64_t c, uint64_t d) \
    { \
        const uint64_t words[] = {a, b, c, d}; \
        wtr_write_shape_(gate, site, types, sizeof(types) - 1, words); \
    }

WTR_SHAPES_0_(WTR_DEFINE_WRITER_, 1, "")
WTR_SHAPES_1_(WTR_DEFINE_WRITER_, 1, "")
WTR_SHAPES_2_(WTR_DEFINE_WRITER_, 1, "")
WTR_SHAPES_3_(WTR_DEFINE_WRITER_, 1, "")
WTR_SHAPES_4_(WTR_DEFINE_WRITER_, 1, "")

/* A long double has no digit, and makes the code negative. */
#define WTR_DIGIT_(x) \
    _Generic((char (*)[WTR_TYPE_(x)])0, char (*)[WTR_TYPE_INT_]: 1, char (*)[WTR_TYPE_STRING_]: 3, \
             char (*)[WTR_TYPE_LONG_DOUBLE_]: -100000, default: 2)
#define WTR_CODE_0_(f) 1
#define WTR_CODE_1_(f, a) (10 + WTR_DIGIT_(a))
#define WTR_CODE_2_(f, a, b) (10 * WTR_CODE_1_(f, a) + WTR_DIGIT_(b))
#define WTR_CODE_3_(f, a, b, c) (10 * WTR_CODE_2_(f, a, b) + WTR_DIGIT_(c))
#define WTR_CODE_4_(f, a, b, c, d) (10 * WTR_CODE_3_(f, a, b, c) + WTR_DIGIT_(d))
#define WTR_CODE_5_(...) 0 /* or more */
#define WTR_SHAPES_5_(m, c, t)
#define WTR_BY_COUNT_(stem, ...) WTR_PICK_(stem, __VA_ARGS__, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, \
    5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, \
    5, 4, 3, 2, 1, 0, ~)

#define WTR_WRITER_IF_(code, types) char (*)[code]: wtr_write_##code##_,
#define WTR_WRITER_(code, ...) \
    _Generic((char (*)[code > 0 ? code : 2])0, \
             WTR_BY_COUNT_(WTR_SHAPES_, __VA_ARGS__)(WTR_WRITER_IF_, 1, "") default: wtr_write_1_)

/* The explicit alignment keeps gcc from padding the array's elements. */
#define WTR_SITE_(variable, kind, level, text, types, origin) \
    static wtr_gate variable##_gate = WTR_GATE_VALUE_; \
    static wtr_packing_site variable __attribute__((section("wtr_sites_2"), aligned(8), used)) = \
        WTR_PACKING_SITE_VALUE_(kind, level, text, types, &variable##_gate, origin)

/* Promotes bit-fields and decays arrays. Unlike `+ 0` it is valid for every kind of pointer. */
#define WTR_VALUE_(x) (1 ? (x) : 0)
#define WTR_ZERO_(x) ((__typeof__(WTR_VALUE_(x)))0)

#define WTR_TYPE_(x) \
    _Generic(WTR_ZERO_(x), \
        float: WTR_TYPE_DOUBLE_, double: WTR_TYPE_DOUBLE_, long double: WTR_TYPE_LONG_DOUBLE_, \
        char *: WTR_TYPE_STRING_, const char *: WTR_TYPE_STRING_, \
        signed char *: WTR_TYPE_STRING_, const signed char *: WTR_TYPE_STRING_, \
        unsigned char *: WTR_TYPE_STRING_, const unsigned char *: WTR_TYPE_STRING_, \
        wchar_t *: WTR_TYPE_WIDE_, const wchar_t *: WTR_TYPE_WIDE_, \
        void *: WTR_TYPE_VOID_, const void *: WTR_TYPE_VOID_, \
        default: __builtin_classify_type(WTR_ZERO_(x)) == __builtin_classify_type((void *)0) \
                     ? WTR_TYPE_POINTER_ : WTR_TYPE_INTEGER_(sizeof(__typeof__(WTR_VALUE_(x)))))
#define WTR_LISTED_TYPE_(f, x, place) WTR_TYPE_(x),

#define WTR_STORED_(x) \
    _Generic(WTR_ZERO_(x), float: 0.0, double: 0.0, long double: 0.0L, default: (uint64_t)0)

#define WTR_PUT_(f, x, place) \
    _Generic(WTR_STORED_(x), double: wtr_put_double_, long double: wtr_put_long_double_, \
             default: wtr_put_word_) \
    (wtr_words_, &wtr_count_, (__typeof__(WTR_STORED_(x)))WTR_VALUE_(x)),

#define WTR_MEASURE_(f, x, place) wtr_measure_(&wtr_this_hit_),
#define WTR_PACK_(f, x, place) wtr_pack_(&wtr_this_hit_),
#define WTR_COPY_(f, x, place) wtr_copy_(&wtr_this_hit_),

/* __extension__ lets C99 have _Generic. */
#define WTR_THIS_SITE_(kind, level, text, origin, ...) \
    __extension__ static const char wtr_types_[] = {WTR_EACH_(WTR_LISTED_TYPE_, __VA_ARGS__) 0}; \
    WTR_SITE_(wtr_this, kind, level, text WTR_FIRST_(__VA_ARGS__, ~), wtr_types_, origin); \
    WTR_CHECK_(__VA_ARGS__)

/* Evaluating and recording are one full expression, so temporaries in the arguments outlive it. */
#define WTR_POINT_(kind, level, text, origin, condition, task, ...) \
    do { \
        __extension__ enum { wtr_code_ = WTR_BY_COUNT_(WTR_CODE_, __VA_ARGS__)(__VA_ARGS__) }; \
        WTR_THIS_SITE_(kind, level, text, origin, __VA_ARGS__); \
        if (wtr_is_on_(&wtr_this_gate.state, &wtr_this.site) && (condition)) { \
            uint64_t wtr_words_[2 * sizeof wtr_types_ + 2], wtr_scratch_[sizeof wtr_types_ + 3]; \
            size_t wtr_count_ = 0; \
            wtr_hit_ wtr_this_hit_; \
            __extension__ \
            (WTR_EACH_(WTR_PUT_, __VA_ARGS__) \
             WTR_HAS_NOTE_(__VA_ARGS__) ? wtr_save_task_(task, &wtr_this_gate, wtr_words_) : (void)0, \
             wtr_code_ > 0 && !WTR_HAS_STAR_(__VA_ARGS__) \
                 ? WTR_WRITER_(wtr_code_, __VA_ARGS__)(&wtr_this_gate, &wtr_this.site, WTR_WORD_(0), \
                                                       WTR_WORD_(1), WTR_WORD_(2), WTR_WORD_(3)) \
                 : (wtr_this_hit_ = (wtr_hit_)WTR_HIT_VALUE_(&wtr_this_gate, &wtr_this.site, wtr_types_, \
                                        wtr_words_, wtr_scratch_, WTR_HAS_STAR_(__VA_ARGS__)), \
                    WTR_RECORD_(wtr_this_hit_, sizeof wtr_types_ - 1, wtr_count_, \
                                WTR_EACH_(WTR_MEASURE_, __VA_ARGS__), WTR_EACH_(WTR_PACK_, __VA_ARGS__), \
                                WTR_EACH_(WTR_COPY_, __VA_ARGS__)))); \
        } \
    } while (0)
#define WTR_WORD_(i) ((i) + 1 < sizeof wtr_types_ ? wtr_words_[i] : 0)

#define WTR_SCOPE_VALUE_(label) \
    {&wtr_exit_##label##_gate, &wtr_exit_##label.site, \
     wtr_scope_check_(&wtr_exit_##label##_gate, &wtr_scope_##label), 0}

#define WTR_SCOPE_DECLARE_(label, level, text, origin) \
    WTR_SITE_(wtr_exit_##label, WTR_KIND_EXIT, level, text, "", origin); \
    struct wtr_scope_ wtr_scope_##label __attribute__((cleanup(wtr_clean_up_), unused)) = \
        WTR_SCOPE_VALUE_(label)

#define WTR_RESULT_SCOPE_DECLARE_(label, level, text, origin) \
    WTR_SITE_(wtr_exit_##label, WTR_KIND_EXIT, level, text, "", origin); \
    uint64_t wtr_kept_##label[WTR_RESULT_WORDS_]; \
    struct wtr_result_scope_ wtr_scope_##label \
        __attribute__((cleanup(wtr_clean_up_result_), unused)) = \
            {WTR_SCOPE_VALUE_(label), {NULL, wtr_kept_##label}}

#define WTR_RESULT_(label, text, ...) \
    do { \
        WTR_THIS_SITE_(WTR_KIND_EXIT, 0, text, &wtr_exit_##label, __VA_ARGS__); \
        if (wtr_is_on_(&wtr_this_gate.state, &wtr_this.site)) { \
            uint64_t wtr_words_[2 * sizeof wtr_types_] = {0}; \
            size_t wtr_count_ __attribute__((unused)) = 0; \
            __extension__ \
            (WTR_EACH_(WTR_PUT_, __VA_ARGS__) \
             wtr_set_result_(&wtr_scope_##label.result, &wtr_this.site, \
                             wtr_scope_##label.scope.task, wtr_words_)); \
        } \
    } while (0)

#define WTR_DECLARE_NAME_(label) enum { wtr_name_##label } /* C needs none, but for the `;` */
#define WTR_NAME_(label) __func__

/* clang-format on */

#endif
