/*
 * What C and C++ share of a tracepoint's expansion. Part of <wraptrace/wraptrace.h>; nothing here
 * is for direct use. A `...` is the template and its operands.
 */
#ifndef WRAPTRACE_SITE_MACROS_H
#define WRAPTRACE_SITE_MACROS_H

#include <wraptrace/site.h>

/* clang-format off */

#define WTR_TRACE_(kind, level, groups, component, name, expressions, ...) \
    WTR_POINT_(kind, level, WTR_TEXT_(component, name, groups, "", expressions), WTR_NULL_, 1, \
               WTR_NULL_, __VA_ARGS__)

/*
 * `type` is WTR_SCOPE_ or WTR_RESULT_SCOPE_, and `label` goes into the names of its variables.
 * In place of expressions the exit has the entry's template, in which it may find a WTR_TASK.
 */
#define WTR_ENTER_(type, label, level, groups, component, name, origin, expressions, ...) \
    type##DECLARE_(label, level, \
        WTR_TEXT_(component, name, groups, "", WTR_FIRST_(__VA_ARGS__, ~)), origin); \
    WTR_POINT_(WTR_KIND_ENTRY, level, WTR_TEXT_(component, name, groups, "", expressions), origin, \
               1, type##TASK_(label), __VA_ARGS__)
#define WTR_SCOPE_TASK_(label) (&wtr_scope_##label.task)
#define WTR_RESULT_SCOPE_TASK_(label) (&wtr_scope_##label.scope.task)

#define WTR_SET_RESULT_(label, expressions, ...) \
    WTR_RESULT_(label, WTR_TEXT_("", "", "", "", expressions), __VA_ARGS__)

/*
 * Here `...` begins with the component, because C99 and C++11 allow no empty `...`. So that it is
 * not macro-expanded, the library takes the component from `spelling`, which is all of them.
 */
#define WTR_ENTER_FUNCTION_(type, label, level, groups, spelling, ...) \
    WTR_DECLARE_NAME_(label); \
    WTR_ENTER_(type, label, level, groups, spelling, "", WTR_NAME_(label), "", \
               WTR_IF_MORE_(WTR_TEMPLATE_, __VA_ARGS__)(__VA_ARGS__))
#define WTR_TEMPLATE_0_(component) ""
#define WTR_TEMPLATE_1_(component, ...) __VA_ARGS__

/*
 * Calls a function that has -Wformat. The template's own token must come first: gcc drops a warning
 * that begins in a system header. Without operands a space is added, which keeps
 * -Wformat-zero-length quiet.
 */
#define WTR_AS_PRINTF_(function, ...) \
    WTR_IF_MORE_(WTR_AS_PRINTF_, __VA_ARGS__)(function, __VA_ARGS__)
#define WTR_AS_PRINTF_0_(function, format) function(format " ")
#define WTR_AS_PRINTF_1_(function, ...) function(__VA_ARGS__)

#define WTR_FIRST_(first, ...) first

/* Compilers work these out as they parse. */
#define WTR_HAS_(character, ...) \
    (__builtin_strchr("" WTR_FIRST_(__VA_ARGS__, ~), character) != WTR_NULL_)
#define WTR_HAS_STAR_(...) WTR_HAS_('*', __VA_ARGS__)
#define WTR_HAS_NOTE_(...) WTR_HAS_('\037', __VA_ARGS__)

/* Joins `stem` to the word that the operands after the template have pushed into the place of n. */
#define WTR_PICK_(stem, f, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, \
    a16, a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32, a33, \
    a34, a35, a36, a37, a38, a39, a40, a41, a42, a43, a44, a45, a46, a47, a48, n, ...) \
    stem##n##_

/* Joins `stem` to 1 if there is more than one argument, and else to 0. */
#define WTR_IF_MORE_(stem, ...) WTR_PICK_(stem, __VA_ARGS__, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, \
    1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, \
    1, 1, 1, 1, 0, ~)

/*
 * For each operand, applies `m` to the template, the operand, and its place from the end, where the
 * last is 1. There can be 16 arguments, each with up to two `*`.
 */
#define WTR_EACH_(m, ...) WTR_PICK_(WTR_EACH_, __VA_ARGS__, 48, 47, 46, 45, 44, 43, 42, 41, \
    40, 39, 38, 37, 36, 35, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, \
    17, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)(m, __VA_ARGS__)
#define WTR_EACH_0_(m, f)
#define WTR_EACH_1_(m, f, a) m(f, a, 1)
#define WTR_EACH_2_(m, f, a, ...) m(f, a, 2) WTR_EACH_1_(m, f, __VA_ARGS__)
#define WTR_EACH_3_(m, f, a, ...) m(f, a, 3) WTR_EACH_2_(m, f, __VA_ARGS__)
#define WTR_EACH_4_(m, f, a, ...) m(f, a, 4) WTR_EACH_3_(m, f, __VA_ARGS__)
#define WTR_EACH_5_(m, f, a, ...) m(f, a, 5) WTR_EACH_4_(m, f, __VA_ARGS__)
#define WTR_EACH_6_(m, f, a, ...) m(f, a, 6) WTR_EACH_5_(m, f, __VA_ARGS__)
#define WTR_EACH_7_(m, f, a, ...) m(f, a, 7) WTR_EACH_6_(m, f, __VA_ARGS__)
#define WTR_EACH_8_(m, f, a, ...) m(f, a, 8) WTR_EACH_7_(m, f, __VA_ARGS__)
#define WTR_EACH_9_(m, f, a, ...) m(f, a, 9) WTR_EACH_8_(m, f, __VA_ARGS__)
#define WTR_EACH_10_(m, f, a, ...) m(f, a, 10) WTR_EACH_9_(m, f, __VA_ARGS__)
#define WTR_EACH_11_(m, f, a, ...) m(f, a, 11) WTR_EACH_10_(m, f, __VA_ARGS__)
#define WTR_EACH_12_(m, f, a, ...) m(f, a, 12) WTR_EACH_11_(m, f, __VA_ARGS__)
#define WTR_EACH_13_(m, f, a, ...) m(f, a, 13) WTR_EACH_12_(m, f, __VA_ARGS__)
#define WTR_EACH_14_(m, f, a, ...) m(f, a, 14) WTR_EACH_13_(m, f, __VA_ARGS__)
#define WTR_EACH_15_(m, f, a, ...) m(f, a, 15) WTR_EACH_14_(m, f, __VA_ARGS__)
#define WTR_EACH_16_(m, f, a, ...) m(f, a, 16) WTR_EACH_15_(m, f, __VA_ARGS__)
#define WTR_EACH_17_(m, f, a, ...) m(f, a, 17) WTR_EACH_16_(m, f, __VA_ARGS__)
#define WTR_EACH_18_(m, f, a, ...) m(f, a, 18) WTR_EACH_17_(m, f, __VA_ARGS__)
#define WTR_EACH_19_(m, f, a, ...) m(f, a, 19) WTR_EACH_18_(m, f, __VA_ARGS__)
#define WTR_EACH_20_(m, f, a, ...) m(f, a, 20) WTR_EACH_19_(m, f, __VA_ARGS__)
#define WTR_EACH_21_(m, f, a, ...) m(f, a, 21) WTR_EACH_20_(m, f, __VA_ARGS__)
#define WTR_EACH_22_(m, f, a, ...) m(f, a, 22) WTR_EACH_21_(m, f, __VA_ARGS__)
#define WTR_EACH_23_(m, f, a, ...) m(f, a, 23) WTR_EACH_22_(m, f, __VA_ARGS__)
#define WTR_EACH_24_(m, f, a, ...) m(f, a, 24) WTR_EACH_23_(m, f, __VA_ARGS__)
#define WTR_EACH_25_(m, f, a, ...) m(f, a, 25) WTR_EACH_24_(m, f, __VA_ARGS__)
#define WTR_EACH_26_(m, f, a, ...) m(f, a, 26) WTR_EACH_25_(m, f, __VA_ARGS__)
#define WTR_EACH_27_(m, f, a, ...) m(f, a, 27) WTR_EACH_26_(m, f, __VA_ARGS__)
#define WTR_EACH_28_(m, f, a, ...) m(f, a, 28) WTR_EACH_27_(m, f, __VA_ARGS__)
#define WTR_EACH_29_(m, f, a, ...) m(f, a, 29) WTR_EACH_28_(m, f, __VA_ARGS__)
#define WTR_EACH_30_(m, f, a, ...) m(f, a, 30) WTR_EACH_29_(m, f, __VA_ARGS__)
#define WTR_EACH_31_(m, f, a, ...) m(f, a, 31) WTR_EACH_30_(m, f, __VA_ARGS__)
#define WTR_EACH_32_(m, f, a, ...) m(f, a, 32) WTR_EACH_31_(m, f, __VA_ARGS__)
#define WTR_EACH_33_(m, f, a, ...) m(f, a, 33) WTR_EACH_32_(m, f, __VA_ARGS__)
#define WTR_EACH_34_(m, f, a, ...) m(f, a, 34) WTR_EACH_33_(m, f, __VA_ARGS__)
#define WTR_EACH_35_(m, f, a, ...) m(f, a, 35) WTR_EACH_34_(m, f, __VA_ARGS__)
#define WTR_EACH_36_(m, f, a, ...) m(f, a, 36) WTR_EACH_35_(m, f, __VA_ARGS__)
#define WTR_EACH_37_(m, f, a, ...) m(f, a, 37) WTR_EACH_36_(m, f, __VA_ARGS__)
#define WTR_EACH_38_(m, f, a, ...) m(f, a, 38) WTR_EACH_37_(m, f, __VA_ARGS__)
#define WTR_EACH_39_(m, f, a, ...) m(f, a, 39) WTR_EACH_38_(m, f, __VA_ARGS__)
#define WTR_EACH_40_(m, f, a, ...) m(f, a, 40) WTR_EACH_39_(m, f, __VA_ARGS__)
#define WTR_EACH_41_(m, f, a, ...) m(f, a, 41) WTR_EACH_40_(m, f, __VA_ARGS__)
#define WTR_EACH_42_(m, f, a, ...) m(f, a, 42) WTR_EACH_41_(m, f, __VA_ARGS__)
#define WTR_EACH_43_(m, f, a, ...) m(f, a, 43) WTR_EACH_42_(m, f, __VA_ARGS__)
#define WTR_EACH_44_(m, f, a, ...) m(f, a, 44) WTR_EACH_43_(m, f, __VA_ARGS__)
#define WTR_EACH_45_(m, f, a, ...) m(f, a, 45) WTR_EACH_44_(m, f, __VA_ARGS__)
#define WTR_EACH_46_(m, f, a, ...) m(f, a, 46) WTR_EACH_45_(m, f, __VA_ARGS__)
#define WTR_EACH_47_(m, f, a, ...) m(f, a, 47) WTR_EACH_46_(m, f, __VA_ARGS__)
#define WTR_EACH_48_(m, f, a, ...) m(f, a, 48) WTR_EACH_47_(m, f, __VA_ARGS__)

/* clang-format on */

#endif
