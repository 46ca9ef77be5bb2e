/*
 * What C++ takes as an operand, and how it checks a template as it compiles. Part of
 * <wraptrace/wraptrace.h>; nothing here is for direct use.
 *
 * The check is the compiler's own -Wformat. It sees the operands as they are written, unless one is
 * of a type that printf lacks. Then it sees a stand-in for each: `const char *` for a string, an
 * integer for a scoped enum, and `const void *` for the pointer of a %p.
 *
 * A macro cannot wrap each operand to that end, since it would split f<a, b>() at the comma. So the
 * stand-ins come from the operands' deduced types. The macro makes one for each of its arguments,
 * which is one too many for each such comma, and those fill parameters that -Wformat passes over.
 */
#ifndef WRAPTRACE_SITE_CHECK_CXX_H
#define WRAPTRACE_SITE_CHECK_CXX_H

#include <wraptrace/site_macros.h>

extern "C++" {
#include <type_traits>

namespace wtr_detail
{
inline namespace v2
{

template <bool Condition, class Then, class Else>
using choose = typename std::conditional<Condition, Then, Else>::type;

/* A string is whatever has data() and size(), as std::string and std::string_view do. */
template <class T>
auto has_text(const T *string)
    -> decltype(static_cast<void>(static_cast<size_t>(string->size())),
                std::is_convertible<decltype(string->data()), const char *>());
template <class T> std::false_type has_text(const void *);
template <class T> using is_string = decltype(has_text<T>(static_cast<const T *>(nullptr)));

template <class T, class To> constexpr bool points_to()
{
    return std::is_same<T, To *>::value || std::is_same<T, const To *>::value;
}

template <class T> constexpr bool is_pointer()
{
    return std::is_pointer<T>::value || std::is_same<T, decltype(nullptr)>::value;
}

/* clang-format off */
template <class T> constexpr char type_of()
{
    static_assert(is_string<T>::value ||
                      (std::is_scalar<T>::value && !std::is_member_pointer<T>::value),
                  "a tracepoint takes numbers, enums, pointers, and what has data() and size()");
    return is_string<T>::value                 ? WTR_TYPE_VIEW_
         : std::is_same<T, long double>::value ? WTR_TYPE_LONG_DOUBLE_
         : std::is_floating_point<T>::value    ? WTR_TYPE_DOUBLE_
         /* NOLINTNEXTLINE(bugprone-sizeof-expression): T is no pointer there */
         : !is_pointer<T>()                    ? WTR_TYPE_INTEGER_(sizeof(T))
         : points_to<T, char>() || points_to<T, signed char>() || points_to<T, unsigned char>()
                                               ? WTR_TYPE_STRING_
         : points_to<T, wchar_t>()             ? WTR_TYPE_WIDE_
         : points_to<T, void>() || !std::is_pointer<T>::value
                                               ? WTR_TYPE_VOID_
                                               : WTR_TYPE_POINTER_;
}
/* clang-format on */

/* The types of a site's operands. */
template <class... Operands> struct shape;

/* Called only in a branch that is never taken: before C++20, decltype cannot hold a lambda. */
template <class... Operands>
WTR_INLINE_ shape<Operands...> *shape_of(const char *, Operands...) noexcept
{
    return nullptr;
}

/* NOLINTBEGIN(misc-no-recursion): a C++11 constexpr function has no loops */

constexpr const char *find_percent(const char *at, const char *end);

constexpr const char *or_find_percent(const char *found, const char *middle, const char *end)
{
    return found != middle ? found : find_percent(middle, end);
}

/* The first `%`, or else `end`. It halves the text, since compilers limit the depth of calls. */
constexpr const char *find_percent(const char *at, const char *end)
{
    return at == end || *at == '%' ? at
           : end - at == 1         ? end
                                   : or_find_percent(find_percent(at + 1, at + (end - at) / 2),
                                                     at + (end - at) / 2, end);
}

constexpr bool ends_conversion(char letter)
{
    return letter >= 'A' && letter != 'h' && letter != 'l' && letter != 'q' && letter != 'L' &&
           letter != 'j' && letter != 'z' && letter != 'Z' && letter != 't';
}

/* `at` is the character before the next one of a conversion, whose next operand has `bit`. */
constexpr uint64_t find_pointers(const char *at, const char *end, uint64_t bit)
{
    return end - at < 2   ? 0
           : at[1] == '%' ? find_pointers(find_percent(at + 2, end), end, bit)
           : ends_conversion(at[1])
               ? (at[1] == 'p' ? bit : 0) | find_pointers(find_percent(at + 2, end), end, bit << 1)
               : find_pointers(at + 1, end, at[1] == '*' ? bit << 1 : bit);
}

/* NOLINTEND(misc-no-recursion) */

/* A bit for each operand of the template that goes with a %p. */
template <size_t Size> constexpr uint64_t pointers_in(const char (&format)[Size])
{
    return find_pointers(find_percent(format, format + Size), format + Size, 1);
}

/* Stands in for a string that is given to %p, which would accept a `const char *`. */
struct string_object {
};

template <class T, bool IsForP,
          bool IsScoped = std::is_enum<T>::value && !std::is_convertible<T, int>::value>
struct stand_in {
    using type =
        choose<type_of<T>() == WTR_TYPE_VIEW_, choose<IsForP, string_object, const char *>,
               choose<IsForP && is_pointer<T>() && !points_to<T, void>(), const void *, T>>;
};

template <class T, bool IsForP> struct stand_in<T, IsForP, true> {
    using type = typename std::underlying_type<T>::type;
};

template <size_t FromEnd> struct place {
};

/* `template + held` is a T that begins with the user's own token. Otherwise clang would pass over
 * an operand too many, if these are system headers. */
template <class T> struct held {
    friend T operator+(const char *, held)
    {
        return T();
    }
};

/* `operand(place<N>())` holds the stand-in for the Nth operand from the end, or else a filler. */
template <uint64_t Pointers, class... Operands> struct stand_ins {
    static constexpr bool differ = false;
    template <class Place> static held<int> operand(Place)
    {
        return {};
    }
};

template <uint64_t Pointers, class First, class... Rest>
struct stand_ins<Pointers, First, Rest...> : stand_ins<Pointers / 2, Rest...> {
    using rest = stand_ins<Pointers / 2, Rest...>;
    using type = typename stand_in<First, Pointers % 2 != 0>::type;
    static constexpr bool differ = rest::differ || !std::is_same<type, First>::value;
    using rest::operand;
    static held<type> operand(place<1 + sizeof...(Rest)>)
    {
        return {};
    }
};

/* `check_format` has -Wformat, for what follows so many fillers. For any other number it takes all.
 */
template <size_t Fillers> struct printf_like {
    template <class... Operands> static int check_format(const char *, Operands...)
    {
        return 0;
    }
};

/* clang-format off */
#define WTR_PRINTF_LIKE_(fillers, ...) \
    template <> struct printf_like<fillers> { \
        __attribute__((format(printf, 1, (fillers) + 2))) static int check_format(__VA_ARGS__, ...) \
        { \
            return 0; \
        } \
    }
/* NOLINTBEGIN(cert-dcl50-cpp): -Wformat needs them variadic */
WTR_PRINTF_LIKE_(0, const char *);
WTR_PRINTF_LIKE_(1, const char *, int);
WTR_PRINTF_LIKE_(2, const char *, int, int);
WTR_PRINTF_LIKE_(3, const char *, int, int, int);
WTR_PRINTF_LIKE_(4, const char *, int, int, int, int);
/* NOLINTEND(cert-dcl50-cpp) */
/* clang-format on */

/* `Arguments` is how many operands the preprocessor has counted. */
template <uint64_t Pointers, size_t Arguments, class Shape> struct checks;

template <uint64_t Pointers, size_t Arguments, class... Operands>
struct checks<Pointers, Arguments, shape<Operands...> *const> : stand_ins<Pointers, Operands...> {
    using as_written = printf_like<checks::differ ? SIZE_MAX : 0>;
    using replaced = printf_like<checks::differ ? Arguments - sizeof...(Operands) : SIZE_MAX>;
};

} // namespace v2
} // namespace wtr_detail
}

/* clang-format off */

#define WTR_PLUS_ONE_(f, x, n) + 1 /* NOLINT(bugprone-macro-parentheses) */
#define WTR_STAND_IN_(f, x, n) , f "" + wtr_checks_::operand(::wtr_detail::place<n>())

/* Declares wtr_shape_. Nothing of it runs. */
#define WTR_CHECK_(...) \
    auto *const wtr_shape_ = true ? nullptr : ::wtr_detail::shape_of("" __VA_ARGS__); \
    using wtr_checks_ = \
        ::wtr_detail::checks<WTR_HAS_('p', __VA_ARGS__) \
                                 ? ::wtr_detail::pointers_in("" WTR_FIRST_(__VA_ARGS__, ~)) : 0, \
                             0 WTR_EACH_(WTR_PLUS_ONE_, __VA_ARGS__), decltype(wtr_shape_)>; \
    static_cast<void>(false && WTR_AS_PRINTF_(wtr_checks_::as_written::check_format, __VA_ARGS__) && \
                      wtr_checks_::replaced::check_format(WTR_FIRST_(__VA_ARGS__, ~) " " \
                                                   WTR_EACH_(WTR_STAND_IN_, __VA_ARGS__)))

/* clang-format on */

#endif
