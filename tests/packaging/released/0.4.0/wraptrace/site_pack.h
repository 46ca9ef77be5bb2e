/*
 * How a site writes its own record. Part of <wraptrace/wraptrace.h>; nothing here is for direct
 * use.
 *
 * The compiler knows a record's shape, so a site that packs for itself needs no loop and, for
 * numbers, no call. Yet it is the library that decides, for each site and for each record:
 *
 *   - A site packs only once the library has given it the place of the thread's cursor. It does so
 *     if the template agrees with the C types, a hit is to be recorded and nothing else, and the
 *     site was compiled for the library's cursor. So a later release can change the ring.
 *   - A record is packed only if the cursor has room for it. There is none before a thread's first
 *     record, at the end of a buffer, and after a fork or a shutdown.
 *
 * In every other case the site passes its operands to wtr_site_emit, which can do anything.
 *
 * The sites of one shape share a static function. The compiler inlines it where it has one caller,
 * and otherwise a program's many sites stay small.
 */
#ifndef WRAPTRACE_SITE_PACK_H
#define WRAPTRACE_SITE_PACK_H

#include <wraptrace/site.h>

/* Of wtr_write_cursor, and of the bytes that this file writes through one. */
#define WTR_CURSOR_VERSION_ 1

/* Without the optimiser packing is no quicker than the call, and under -Os it is unwelcome. */
#if defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__) && \
    (defined(__x86_64__) || defined(__aarch64__))
#define WTR_PACKS_ 1
#define WTR_SHARED_ static __attribute__((unused)) WTR_UNTRACED_
#else
#define WTR_PACKS_ 0
/* Inline, or gcc -O0 keeps the unused ones. */
#define WTR_SHARED_ static inline __attribute__((unused)) WTR_UNTRACED_
#endif

#ifdef __cplusplus
#define WTR_CAST_(type, value) static_cast<type>(value)
#else
#define WTR_CAST_(type, value) ((type)(value))
#endif

#define WTR_LIKELY_(condition) __builtin_expect(!!(condition), 1)
#define WTR_UNLIKELY_(condition) __builtin_expect(!!(condition), 0)
#define WTR_SIGNAL_FENCE_() __asm__ volatile("" ::: "memory")

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Where a thread's next record goes. It belongs to whoever set `busy`. In the child of a fork it is
 * all zeros, and a signal handler may fork after any instruction. So each pointer is loaded before
 * a field whose zero stops the write.
 */
typedef struct wtr_write_cursor {
    uint32_t busy;
    uint32_t size;        /* of the buffer, or 0 to refuse every record */
    uint8_t *buffer;      /* the open one */
    uint64_t commit;      /* the records that end in it, above the 32-bit offset of the last end */
    uint64_t *published;  /* where readers find `commit` */
    uint64_t ticks;       /* of the latest record */
    uint64_t deadline;    /* less than 2^32 ticks later; from then on the library commits */
    uint32_t has_counter; /* the ticks are those of wtr_counter_ */
} wtr_write_cursor;

/*
 * All that a hit reads of its site; the library writes it. Gates lie apart from the sites, four to
 * a cache line.
 */
typedef struct __attribute__((aligned(16))) wtr_gate {
    uint8_t state;           /* as the site's */
    uint8_t task;            /* 1 + the index of the word that has WTR_TASK, or 0 */
    uint16_t blobs, counted; /* a bit for each pointer operand: is it that of %*ph, or of %.*s? */
    int32_t cursor; /* where thread-local storage has the cursor's address, or 0: do not pack */
    uint32_t id;
} wtr_gate;

typedef struct wtr_packing_site {
    wtr_site site;
    wtr_gate *gate;
    /* NULL, or what names the site if its text does not. For a WTR_FUNCTION that is the compiler's
     * name for the function. For a WTR_RESULT, which has no component, it is the scope's exit. */
    const void *origin;
} wtr_packing_site;

/* clang-format off */
#define WTR_GATE_VALUE_ {WTR_SITE_NEW_, 0, 0, 0, 0, 0}
#define WTR_PACKING_SITE_VALUE_(kind, level, text, types, gate, origin) \
    {{WTR_SITE_NEW_, kind, level, WTR_CURSOR_VERSION_, __LINE__, text, types, WTR_NULL_, 0}, gate, \
     origin}
/* clang-format on */

typedef struct wtr_linked_site {
    wtr_packing_site site;
    struct wtr_linked_site *next;
} wtr_linked_site;

/* The sites of one executable or shared object: an array from C, or a linked list from C++. */
typedef struct wtr_site_list {
    wtr_packing_site *first, *end;
    wtr_linked_site *linked;
} wtr_site_list;

/* As wtr_sites_load and wtr_sites_unload. */
WTR_API void wtr_site_list_load(const wtr_site_list *list);
WTR_API void wtr_site_list_unload(const wtr_site_list *list);

/* Writes a string's or a blob's size and its bytes, which may be NULL. Returns their end. */
WTR_API WTR_NOPLT_ uint8_t *wtr_site_put(uint8_t *at, const void *bytes, size_t size);

/* Does what wtr_commit_ could not, for `size` bytes of arguments that end at `end`. */
WTR_API WTR_NOPLT_ void wtr_site_commit(const wtr_site *site, wtr_write_cursor *cursor,
                                        uint8_t *end, size_t size);

/*
 * Under these names the compiler does not warn of what they would do to the operand of a %p, in a
 * branch that is never taken. Nor are they bound lazily, which takes much of a signal stack.
 */
WTR_NOPLT_ __attribute__((pure, nothrow)) size_t wtr_strlen_(const char *) __asm__("strlen");
WTR_NOPLT_ __attribute__((pure, nothrow)) size_t wtr_strnlen_(const char *,
                                                              size_t) __asm__("strnlen");

#ifdef __cplusplus
}
#endif

/* Not fenced: a fence would double the cost, and a writer never lets its time go back. */
WTR_INLINE_ uint64_t wtr_counter_(void)
{
    uint64_t ticks = 0;
#if defined(__x86_64__)
    ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
    return ticks;
}

/*
 * In assembly, because a compiler may keep the address of a thread-local variable across a call,
 * after which a fiber or a coroutine can be running on another thread.
 */
WTR_INLINE_ wtr_write_cursor *wtr_thread_cursor_(int64_t offset)
{
    wtr_write_cursor *cursor = WTR_NULL_;
#if defined(__x86_64__)
    __asm__ volatile("mov{q %%fs:(%1), %0| %0, fs:[%1]}" : "=r"(cursor) : "r"(offset));
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" : "=&r"(cursor) : "r"(offset));
#else
    (void)offset;
#endif
    return cursor;
}

/* A reader that acquires a clear `busy` knows that no record is on its way with an earlier time. */
WTR_INLINE_ void wtr_release_(wtr_write_cursor *cursor)
{
    __atomic_store_n(&cursor->busy, 0, __ATOMIC_RELEASE);
}

/*
 * Takes the cursor and sets `*start`, if there is room for `size` bytes of arguments and the
 * longest trailer. A signal handler that interrupts a write finds the cursor busy.
 */
WTR_INLINE_ int wtr_begin_(wtr_write_cursor *cursor, size_t size, uint8_t **start)
{
    /* Comparing in 32 bits saves an instruction. */
    const int is_small = __builtin_constant_p(size) && size < 4096;
    uint8_t *buffer;
    uint32_t offset;
    if (WTR_UNLIKELY_(cursor->busy))
        return 0;
    __atomic_store_n(&cursor->busy, 1, __ATOMIC_RELAXED);
    WTR_SIGNAL_FENCE_();
    buffer = cursor->buffer;
    __builtin_memcpy(&offset, &cursor->commit, sizeof offset);
    WTR_SIGNAL_FENCE_();
    if (WTR_UNLIKELY_(is_small ? offset + WTR_CAST_(uint32_t, size) + 16 > cursor->size
                               : offset + size + 16 > cursor->size)) {
        wtr_release_(cursor);
        return 0;
    }
    *start = buffer + offset;
    return 1;
}

/*
 * The time for the record, or else one that is past any deadline. It comes right after wtr_begin_,
 * because the CPU overlaps the reading with the instructions after it, but not with those before.
 */
WTR_INLINE_ uint64_t wtr_stamp_(const wtr_write_cursor *cursor, const uint8_t *start)
{
    const uint64_t now = WTR_LIKELY_(cursor->has_counter) ? wtr_counter_() : UINT64_MAX;
    __builtin_prefetch(start + 1024, 1); /* the ring has left the cache since its last lap */
    return now;
}

/*
 * Stores the record's last word at `at`, with the ticks since the previous record. Then it adds
 * `step` to `commit` for readers to see, and releases the cursor. It returns 0 and does none of
 * that if the deadline has come or the clock has gone back.
 */
WTR_INLINE_ int wtr_publish_(wtr_write_cursor *cursor, uint64_t now, uint8_t *at, uint64_t word,
                             uint64_t step)
{
    uint64_t *const published = cursor->published;
    uint64_t delta = 0;
    uint64_t commit;
    WTR_SIGNAL_FENCE_();
    if (WTR_UNLIKELY_(now >= cursor->deadline ||
                      __builtin_sub_overflow(now, cursor->ticks, &delta)))
        return 0;
    commit = cursor->commit + step;
    cursor->ticks = now;
    cursor->commit = commit;
    word |= delta;
    __builtin_memcpy(at, &word, sizeof word);
    __atomic_store_n(published, commit, __ATOMIC_RELEASE); /* [D] */
    wtr_release_(cursor);
    return 1;
}

/* As wtr_publish_, with the trailer for `size` bytes of arguments that end at `at`. */
WTR_INLINE_ int wtr_commit_(wtr_write_cursor *cursor, uint64_t now, uint8_t *at, uint32_t id,
                            size_t size)
{
    uint64_t length = size + 8;
    uint64_t last_byte = length;
    if (WTR_UNLIKELY_(length > 255)) {
        const uint64_t word = (length + 8) << 32;
        length += 8;
        __builtin_memcpy(at, &word, sizeof word);
        at += sizeof word;
        last_byte = 1;
    }
    return wtr_publish_(cursor, now, at, (last_byte << 24 | id) << 32,
                        (UINT64_C(1) << 32) + length);
}

/*
 * A hit on its way into the ring. A site takes each step once for every operand, without a loop, so
 * that `index`, `pointers` and each test of a type are constants.
 */
typedef struct wtr_hit_ {
    const wtr_gate *gate;
    const wtr_site *site;
    const char *types;
    const uint64_t *words;
    uint64_t *scratch; /* a size for each operand, or else the library's copy of the words */
    int has_star;      /* in the template; without one, the types alone give the shape */
    unsigned index;    /* of the next operand */
    unsigned pointers; /* among those before it */
    size_t most;       /* bytes that the arguments can take */
    uint64_t now;
    wtr_write_cursor *cursor;
    uint8_t *start, *at;
} wtr_hit_;

/* clang-format off */
#define WTR_HIT_VALUE_(gate, site, types, words, scratch, has_star) \
    {gate, site, types, words, scratch, has_star, 0, 0, 0, 0, WTR_NULL_, WTR_NULL_, WTR_NULL_}
/* clang-format on */

WTR_INLINE_ const char *wtr_pointer_(uint64_t word)
{
    const char *pointer;
    __builtin_memcpy(&pointer, &word, sizeof pointer);
    return pointer;
}

WTR_INLINE_ int wtr_is_pointer_(char type)
{
    return type == WTR_TYPE_STRING_ || type == WTR_TYPE_VIEW_ || type == WTR_TYPE_VOID_ ||
           type == WTR_TYPE_POINTER_;
}

WTR_INLINE_ const wtr_view *wtr_view_at_(uint64_t word)
{
    const void *const address = wtr_pointer_(word);
    return WTR_CAST_(const wtr_view *, address);
}

/* Whether the next operand is a pointer that follows its size, and has its bit in `*mask`. */
WTR_INLINE_ int wtr_is_sized_(const wtr_hit_ *hit, const uint16_t *mask)
{
    return hit->has_star && hit->index > 0 && wtr_is_pointer_(hit->types[hit->index]) &&
           hit->types[hit->index - 1] == WTR_TYPE_INT_ && (*mask >> hit->pointers & 1);
}

WTR_INLINE_ uint32_t wtr_given_size_(const wtr_hit_ *hit)
{
    return hit->index > 0 ? WTR_CAST_(uint32_t, hit->words[hit->index - 1]) : 0;
}

WTR_INLINE_ void wtr_next_operand_(wtr_hit_ *hit)
{
    hit->pointers += WTR_CAST_(unsigned, wtr_is_pointer_(hit->types[hit->index++]));
}

/* Step 1: whether the site may pack. */
WTR_INLINE_ int wtr_find_cursor_(wtr_hit_ *hit)
{
    const int32_t offset = __atomic_load_n(&hit->gate->cursor, __ATOMIC_RELAXED);
    if (WTR_UNLIKELY_(offset == 0))
        return 0;
    hit->cursor = wtr_thread_cursor_(offset);
    return 1;
}

/* A negative precision counts as 2^31 or more, and so bounds no view that fits a buffer. */
WTR_INLINE_ size_t wtr_measure_view_(const wtr_hit_ *hit)
{
    const size_t size = wtr_view_at_(hit->words[hit->index])->size;
    const int is_bounded = wtr_is_sized_(hit, &hit->gate->counted) && wtr_given_size_(hit) < size;
    return is_bounded ? wtr_given_size_(hit) : size;
}

/* Step 2, for each operand. */
WTR_INLINE_ void wtr_measure_(wtr_hit_ *hit)
{
    const char *const bytes = wtr_pointer_(hit->words[hit->index]);
    size_t size = 0;
    if (hit->types[hit->index] == WTR_TYPE_VIEW_)
        size = wtr_measure_view_(hit);
    else if (wtr_is_sized_(hit, &hit->gate->blobs))
        size = wtr_given_size_(hit);
    else if (hit->types[hit->index] == WTR_TYPE_STRING_ && WTR_LIKELY_(bytes))
        size = wtr_is_sized_(hit, &hit->gate->counted) ? wtr_strnlen_(bytes, wtr_given_size_(hit))
                                                       : wtr_strlen_(bytes);
    hit->scratch[hit->index] = size;
    hit->most += 8 + size;
    wtr_next_operand_(hit);
}

/* Step 3: whether there is room. */
WTR_INLINE_ int wtr_open_(wtr_hit_ *hit)
{
    uint8_t *start;
    hit->index = hit->pointers = 0;
    if (!wtr_begin_(hit->cursor, hit->most, &start))
        return 0;
    hit->now = wtr_stamp_(hit->cursor, start);
    hit->at = hit->start = start;
    return 1;
}

/* Copies `size` bytes, from `half` up to twice that, as two parts that may overlap. */
WTR_INLINE_ void wtr_copy_ends_(uint8_t *to, const char *from, size_t size, size_t half)
{
    __builtin_memcpy(to, from, half);
    __builtin_memcpy(to + size - half, from + size - half, half);
}

/* As wtr_site_put, which takes only the long ones. */
WTR_INLINE_ uint8_t *wtr_put_in_line_(uint8_t *at, const char *bytes, size_t size)
{
    if (WTR_UNLIKELY_(size > 64 || !bytes))
        return wtr_site_put(at, bytes, size);
    __asm__("" : "+r"(bytes)); /* as for wtr_strlen_ */
    *at++ = WTR_CAST_(uint8_t, size);
    if (size > 32)
        wtr_copy_ends_(at, bytes, size, 32);
    else if (size >= 16)
        wtr_copy_ends_(at, bytes, size, 16);
    else if (size >= 8)
        wtr_copy_ends_(at, bytes, size, 8);
    else if (size >= 4)
        wtr_copy_ends_(at, bytes, size, 4);
    else if (size >= 2)
        wtr_copy_ends_(at, bytes, size, 2);
    else if (size == 1)
        wtr_copy_ends_(at, bytes, size, 1);
    return at + size;
}

WTR_SHARED_ uint8_t *wtr_put_bytes_(uint8_t *at, const char *bytes, size_t size)
{
    return wtr_put_in_line_(at, bytes, size);
}

WTR_INLINE_ uint8_t *wtr_put_blob_(uint8_t *at, const char *bytes, uint32_t size)
{
    if (!__builtin_constant_p(size) || size > 128 || WTR_UNLIKELY_(!bytes))
        return wtr_put_bytes_(at, bytes, size);
    __asm__("" : "+r"(bytes)); /* as for wtr_strlen_ */
    *at = WTR_CAST_(uint8_t, size);
    __builtin_memcpy(at + 1, bytes, size);
    return at + 1 + size;
}

/* Step 4, for each operand. */
WTR_INLINE_ void wtr_pack_(wtr_hit_ *hit)
{
    const uint64_t word = hit->words[hit->index];
    const char type = hit->types[hit->index];
    if (type == WTR_TYPE_VIEW_) {
        hit->at = wtr_put_bytes_(hit->at, wtr_view_at_(word)->data, hit->scratch[hit->index]);
    } else if (wtr_is_sized_(hit, &hit->gate->blobs)) { /* over its size, just written */
        hit->at = wtr_put_blob_(hit->at - 4, wtr_pointer_(word), wtr_given_size_(hit));
    } else if (type == WTR_TYPE_STRING_ && wtr_is_sized_(hit, &hit->gate->counted)) {
        /* Makes up for the call to strnlen, which a plain copy would not need. */
        hit->at = wtr_put_in_line_(hit->at, wtr_pointer_(word), hit->scratch[hit->index]);
    } else if (type == WTR_TYPE_STRING_) {
        hit->at = wtr_put_bytes_(hit->at, wtr_pointer_(word), hit->scratch[hit->index]);
    } else if (type == WTR_TYPE_INT_) {
        const uint32_t low = WTR_CAST_(uint32_t, word);
        __builtin_memcpy(hit->at, &low, sizeof low);
        hit->at += sizeof low;
    } else {
        __builtin_memcpy(hit->at, &word, sizeof word);
        hit->at += sizeof word;
    }
    wtr_next_operand_(hit);
}

/* Step 5. */
WTR_INLINE_ void wtr_close_(const wtr_hit_ *hit)
{
    const size_t size = WTR_CAST_(size_t, hit->at - hit->start);
    if (WTR_UNLIKELY_(!wtr_commit_(hit->cursor, hit->now, hit->at, hit->gate->id, size)))
        wtr_site_commit(hit->site, hit->cursor, hit->at, size);
}

/* For each operand, if step 1 or 3 fails. With a copy, the words themselves stay in registers. */
WTR_INLINE_ void wtr_copy_(wtr_hit_ *hit)
{
    hit->scratch[hit->index] = hit->words[hit->index];
    hit->index++;
}

/*
 * `measure`, `pack` and `copy` take those steps for each operand, and end with a comma. A long
 * double, which has two words, is left to the library.
 */
/* clang-format off */
#define WTR_RECORD_(hit, operand_count, word_count, measure, pack, copy) \
    (!WTR_PACKS_ || (word_count) != (operand_count) \
         ? wtr_send_((hit).site, (hit).words, word_count) \
     : wtr_find_cursor_(&(hit)) && (measure wtr_open_(&(hit))) \
         ? (pack wtr_close_(&(hit))) \
         : (copy wtr_send_((hit).site, (hit).scratch, operand_count)))
/* clang-format on */

/* Keeps the word of a scope's entry that its exit must repeat. Without a scope, `task` is NULL. */
WTR_INLINE_ void wtr_save_task_(uint64_t *task, const wtr_gate *gate, const uint64_t *words)
{
    if (task && gate->task > 0)
        *task = words[gate->task - 1];
}

/* The library lets the exit of a scope pack only if it has no task. */
WTR_SHARED_ void wtr_write_exit_(const wtr_gate *gate, const wtr_site *site, const uint64_t *task)
{
    wtr_hit_ hit = WTR_HIT_VALUE_(gate, site, "", WTR_NULL_, WTR_NULL_, 0);
    if (WTR_PACKS_ && wtr_find_cursor_(&hit) && wtr_open_(&hit))
        wtr_close_(&hit);
    else
        wtr_site_emit2(site, *task, 0);
}

/* What a scope's latest WTR_RESULT has left for its exit. */
typedef struct wtr_result_ {
    wtr_site *site; /* NULL if there was none */
    uint64_t *words;
} wtr_result_;

WTR_INLINE_ void wtr_set_result_(wtr_result_ *result, wtr_site *site, uint64_t task,
                                 const uint64_t *words)
{
    wtr_site_keep(site, task, words, result->words);
    result->site = site;
}

/* Returns whether it has recorded the exit. */
WTR_INLINE_ int wtr_write_result_(const wtr_result_ *result)
{
    if (!result->site || !wtr_enabled_(result->site))
        return 0;
    wtr_site_emit(result->site, result->words);
    return 1;
}

#endif
