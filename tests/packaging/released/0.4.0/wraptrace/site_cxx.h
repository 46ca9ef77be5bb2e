/*
 * How C++ expands a tracepoint. Part of <wraptrace/wraptrace.h>; nothing here is for direct use.
 *
 * Statics in a named section clash between inline and plain functions and vanish from templates.
 * So each site is a static member of a template over a local tag type, and a registrar beside it
 * adds it to the module's list. All is hidden: a unique global symbol would keep dlclose from
 * unloading.
 */
#ifndef WRAPTRACE_SITE_CXX_H
#define WRAPTRACE_SITE_CXX_H

#include <wraptrace/site_check_cxx.h>
#include <wraptrace/site_pack.h>

extern "C++" {
namespace wtr_detail
{
inline namespace v2
{

/* An empty string is recorded as that, even if its data() is null. */
struct view : wtr_view {
    template <class String>
    __attribute__((always_inline)) WTR_UNTRACED_ view(const String &string)
        : wtr_view{string.data(), static_cast<size_t>(string.size())}
    {
        if (size == 0)
            data = "";
    }
};

/*
 * How an operand is passed on. All but strings go by value: a reference would need a definition of
 * each static const member that is traced.
 */
template <class T> using passed = choose<is_string<T>::value, view, T>;

template <class T> constexpr char passed_type_of()
{
    return type_of<T>();
}

template <> constexpr char passed_type_of<view>()
{
    return WTR_TYPE_VIEW_;
}

template <class T>
WTR_INLINE_ typename std::enable_if<!std::is_floating_point<T>::value && !is_pointer<T>()>::type
put(uint64_t *words, size_t *count, const T &value)
{
    wtr_put_word_(words, count, static_cast<uint64_t>(value));
}

template <class T>
WTR_INLINE_ typename std::enable_if<is_pointer<T>()>::type put(uint64_t *words, size_t *count,
                                                               const T &value)
{
    wtr_put_word_(words, count, reinterpret_cast<uintptr_t>(value));
}

template <class T>
WTR_INLINE_ typename std::enable_if<std::is_floating_point<T>::value>::type
put(uint64_t *words, size_t *count, const T &value)
{
    wtr_put_double_(words, count, static_cast<double>(value));
}

WTR_INLINE_ void put(uint64_t *words, size_t *count, const long double &value)
{
    wtr_put_long_double_(words, count, value);
}

WTR_INLINE_ void put(uint64_t *words, size_t *count, const view &value)
{
    wtr_put_word_(words, count, reinterpret_cast<uintptr_t>(&value));
}

/* Evaluates `step` for each of the pack `operands`, in order. C++11 has no fold expressions. */
using in_order = int[];
#define WTR_FOLD_(step) static_cast<void>(in_order{0, (static_cast<void>(operands), step, 0)...})

/*
 * The sites of one executable or shared object. They are loaded together, under one lock. This is
 * a template so that a module without sites does not need the library.
 */
template <class = void> struct WTR_HIDDEN_ site_list {
    struct loader {
        WTR_UNTRACED_ loader() noexcept
        {
            is_loaded = true;
            wtr_site_list_load(&list);
        }
        WTR_UNTRACED_ ~loader()
        {
            wtr_site_list_unload(&list);
        }
    };

    static wtr_site_list list;
    static wtr_linked_site **last;
    static bool is_loaded;
    static loader loading;
};

template <class T> wtr_site_list site_list<T>::list;
template <class T> wtr_linked_site **site_list<T>::last = &list.linked;
template <class T> bool site_list<T>::is_loaded;
template <class T>
typename site_list<T>::loader site_list<T>::loading __attribute__((init_priority(102)));

struct WTR_HIDDEN_ registrar {
    /* Out of line, since start-up runs it once for each site. */
    template <class List = site_list<>>
    __attribute__((noinline)) WTR_UNTRACED_ explicit registrar(wtr_linked_site *site) noexcept
    {
        static_cast<void>(&List::loading); /* naming it instantiates it */
        *List::last = site;
        List::last = &site->next;
        if (List::is_loaded) { /* the linker has not kept to the priorities */
            const wtr_site_list one = {nullptr, nullptr, site};
            wtr_site_list_load(&one);
        }
    }
};

template <char... Types> struct WTR_HIDDEN_ letters {
    static const char text[sizeof...(Types) + 1];
};

template <char... Types> const char letters<Types...>::text[sizeof...(Types) + 1] = {Types..., 0};

template <class Tag, class... Operands> struct WTR_HIDDEN_ point {
    static wtr_gate gate;
    static wtr_linked_site linked;
    static registrar registration;

    __attribute__((always_inline)) WTR_UNTRACED_ static wtr_site *get() noexcept
    {
        static_cast<void>(&registration);
        return &linked.site.site;
    }
};

template <class Tag, class... Operands> wtr_gate point<Tag, Operands...>::gate = WTR_GATE_VALUE_;
template <class Tag, class... Operands>
wtr_linked_site point<Tag, Operands...>::linked = /* NOLINT(cert-err58-cpp): it is a constant */
    {Tag::wtr_describe_(letters<type_of<Operands>()...>::text, &gate), nullptr};

/* Unless the argument's type depends on Tag, clang instantiates the constructor in every module. */
template <class Tag, class... Operands>
registrar point<Tag, Operands...>::registration __attribute__((init_priority(101))){
    static_cast<choose<sizeof(Tag) != 0, wtr_linked_site *, void>>(&linked)};

struct scope {
    const wtr_gate *gate;
    wtr_site *site;
    uint64_t task;
};

struct result_scope {
    v2::scope scope;
    wtr_result_ result;
};

/* gcc spells out the function around a local type here, with its class's template arguments. */
template <class Local> WTR_HIDDEN_ constexpr const char *spelling_of() noexcept
{
    return __PRETTY_FUNCTION__;
}

template <class Tag, class... Operands> WTR_INLINE_ bool enabled(shape<Operands...> *) noexcept
{
    using site = point<Tag, Operands...>;
    return wtr_is_on_(&site::gate.state, site::get()) != 0;
}

template <bool HasStar, class... Operands>
WTR_INLINE_ void write_in_line(const wtr_gate *gate, const wtr_site *site, Operands... operands)
{
    static constexpr char types[] = {passed_type_of<Operands>()..., 0};
    uint64_t words[2 * sizeof...(Operands) + 4];
    uint64_t scratch[sizeof...(Operands) + 4];
    size_t count = 0;
    wtr_hit_ hit = WTR_HIT_VALUE_(gate, site, types, words, scratch, HasStar);
    WTR_FOLD_(v2::put(words, &count, operands));
    /* clang-format off */
#define WTR_STEP_(step) WTR_FOLD_(step(&hit)),
    WTR_RECORD_(hit, sizeof...(Operands), count, WTR_STEP_(wtr_measure_), WTR_STEP_(wtr_pack_),
                WTR_STEP_(wtr_copy_));
    /* clang-format on */
}

template <bool HasStar, class... Operands>
WTR_SHARED_ void write_shared(const wtr_gate *gate, const wtr_site *site, Operands... operands)
{
    v2::write_in_line<HasStar>(gate, site, operands...);
}

/* As in C: a call would hide a blob's constant size, and pass many operands on the stack. */
template <bool HasStar, class... Operands>
WTR_INLINE_ void write(const wtr_gate *gate, const wtr_site *site, Operands... operands)
{
    if (WTR_PACKS_ && (HasStar || sizeof...(Operands) > 4))
        v2::write_in_line<HasStar>(gate, site, operands...);
    else
        v2::write_shared<HasStar>(gate, site, operands...);
}

template <class Tag, bool HasStar, bool HasNote, class... Operands>
WTR_INLINE_ void emit_hit(shape<Operands...> *, uint64_t *task, const char *,
                          passed<Operands>... operands)
{
    using site = point<Tag, Operands...>;
    if (HasNote && task) {
        uint64_t words[2 * sizeof...(Operands) + 1] = {};
        size_t count __attribute__((unused)) = 0;
        WTR_FOLD_(v2::put(words, &count, operands));
        wtr_save_task_(task, &site::gate, words);
    }
    v2::write<HasStar>(&site::gate, site::get(), operands...);
}

template <class Tag, class... Operands>
WTR_INLINE_ void set_result(shape<Operands...> *, result_scope *both, const char *,
                            passed<Operands>... operands)
{
    uint64_t words[2 * sizeof...(Operands) + 1] = {};
    size_t count __attribute__((unused)) = 0;
    WTR_FOLD_(v2::put(words, &count, operands));
    wtr_set_result_(&both->result, point<Tag, Operands...>::get(), both->scope.task, words);
}

} // namespace v2
} // namespace wtr_detail

WTR_INLINE_ void wtr_clean_up_(const wtr_detail::scope *scope)
{
    if (wtr_is_on_(&scope->gate->state, scope->site))
        wtr_write_exit_(scope->gate, scope->site, &scope->task);
}

WTR_INLINE_ void wtr_clean_up_result_(const wtr_detail::result_scope *both)
{
    if (!wtr_write_result_(&both->result))
        wtr_clean_up_(&both->scope);
}
}

/* clang-format off */

#define WTR_TAG_(tag, kind, level, text, origin) \
    struct tag { \
        static constexpr wtr_packing_site wtr_describe_(const char *wtr_types_, \
                                                        wtr_gate *wtr_gate_) noexcept \
        { \
            return WTR_PACKING_SITE_VALUE_(kind, level, text, wtr_types_, wtr_gate_, origin); \
        } \
    }

#define WTR_POINT_(kind, level, text, origin, condition, task, ...) \
    do { \
        WTR_TAG_(wtr_tag_, kind, level, text WTR_FIRST_(__VA_ARGS__, ~), origin); \
        WTR_CHECK_(__VA_ARGS__); \
        if (::wtr_detail::enabled<wtr_tag_>(wtr_shape_) && (condition)) \
            ::wtr_detail::emit_hit<wtr_tag_, WTR_HAS_STAR_(__VA_ARGS__), \
                                   WTR_HAS_NOTE_(__VA_ARGS__)>(wtr_shape_, task, "" __VA_ARGS__); \
    } while (0)

#define WTR_SCOPE_VALUE_(label) \
    {&::wtr_detail::point<wtr_exit_##label>::gate, ::wtr_detail::point<wtr_exit_##label>::get(), 0}

#define WTR_SCOPE_DECLARE_(label, level, text, origin) \
    WTR_TAG_(wtr_exit_##label, WTR_KIND_EXIT, level, text, origin); \
    ::wtr_detail::scope wtr_scope_##label __attribute__((cleanup(wtr_clean_up_), unused)) = \
        WTR_SCOPE_VALUE_(label)

#define WTR_RESULT_SCOPE_DECLARE_(label, level, text, origin) \
    WTR_TAG_(wtr_exit_##label, WTR_KIND_EXIT, level, text, origin); \
    uint64_t wtr_kept_##label[WTR_RESULT_WORDS_]; \
    ::wtr_detail::result_scope wtr_scope_##label \
        __attribute__((cleanup(wtr_clean_up_result_), unused)) = \
            {WTR_SCOPE_VALUE_(label), {nullptr, wtr_kept_##label}}

#define WTR_RESULT_(label, text, ...) \
    do { \
        WTR_TAG_(wtr_tag_, WTR_KIND_EXIT, 0, text WTR_FIRST_(__VA_ARGS__, ~), \
                 &::wtr_detail::point<wtr_exit_##label>::linked.site); \
        WTR_CHECK_(__VA_ARGS__); \
        if (::wtr_detail::enabled<wtr_tag_>(wtr_shape_)) \
            ::wtr_detail::set_result<wtr_tag_>(wtr_shape_, &wtr_scope_##label, "" __VA_ARGS__); \
    } while (0)

/*
 * The library finds the function's name before "::wtr_name_". Spelled as the scope of a local type,
 * it has no return type to take apart. clang spells that scope only in the type's own members.
 */
#ifdef __clang__
#define WTR_DECLARE_NAME_(label) \
    struct wtr_name_##label { \
        static constexpr const char *get() noexcept { return __PRETTY_FUNCTION__; } \
    }
#define WTR_NAME_(label) wtr_name_##label::get()
#else
#define WTR_DECLARE_NAME_(label) struct wtr_name_##label {}
#define WTR_NAME_(label) ::wtr_detail::spelling_of<wtr_name_##label>()
#endif

/* clang-format on */

#endif
