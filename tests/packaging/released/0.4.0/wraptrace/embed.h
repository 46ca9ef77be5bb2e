/**
 * For language runtimes, which define tracepoints while they run, schedule their own tasks,
 * generate code and own their signals. All of it is real functions, for any foreign caller.
 * docs/embedding.md is the guide.
 *
 * There is one engine in a process, shared with the macros of <wraptrace/wraptrace.h>. Where a
 * function returns a negative errno, wtr_error_message says why.
 */
#ifndef WRAPTRACE_EMBED_H
#define WRAPTRACE_EMBED_H

#include <stdarg.h>
#include <stdint.h>
#include <wraptrace/wraptrace.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wtr_tracepoint wtr_tracepoint;
typedef struct wtr_thread wtr_thread;
typedef struct wtr_code wtr_code;
typedef struct wtr_stack wtr_stack;
typedef struct wtr_options wtr_options;

/* Start-up, shutdown and fork */

/** What `on_sample` has done. If it gives no frames, the sample keeps its native ones. */
typedef enum wtr_sample_frames {
    WTR_FRAMES_REPLACE = 0, /**< its frames stand for all that ran outside the kernel */
    WTR_FRAMES_FOLLOW = 1,  /**< they are the callers of any native code that was running */
    WTR_FRAMES_LATER = 2    /**< the thread will call wtr_sample_stack at its next safe point */
} wtr_sample_frames;

/** Zero it and set `size` to its sizeof. All else is optional. Every callback is given `user`. */
typedef struct wtr_config {
    size_t size;
    const char *options; /**< applied on top of $WRAPTRACE */
    void *user;

    /**
     * Like realloc and free; give both or neither. They serve subscriptions and status texts, on
     * any thread, and never a tracepoint. Rings and the catalog come from mmap.
     */
    void *(*reallocate)(void *memory, size_t size, void *user);
    void (*release)(void *memory, void *user);

    /**
     * The records' ticks. It must run at a steady rate, be the same on all threads, be signal-safe
     * and not call the library. Records then take the slow path, at several times the cost.
     */
    uint64_t (*clock)(void *user);
    uint64_t clock_hz; /**< its rate, to within a factor of two; 0 stands for nanoseconds */

    /**
     * Gets the messages that would go to standard error, such as that of a full disk, soon after.
     * It runs on a thread of its own with all signals blocked, so it may lock, allocate and trace.
     */
    void (*on_error)(const char *message, void *user);

    /**
     * For a host that faults on purpose. Where `crash=` has displaced a handler of the host's, this
     * is asked first, with the siginfo_t and ucontext_t. Non-zero means that it has dealt with the
     * signal, and the thread goes on without a snap. It runs in the signal handler.
     */
    int (*on_fault)(int signal, void *info, void *context, void *user);

    /** Calls wtr_stack_add for the calling thread's frames, innermost first. */
    void (*walk_stack)(wtr_stack *stack, void *user);

    /** The names of the host's own options, and then NULL. They must last until wtr_shutdown. */
    const char *const *option_names;

    /**
     * Both are called for each change of the options, the start-up's included, on the thread that
     * makes it. For `wraptrace ctl` that one has a small stack and none of the host's descriptors.
     * They return NULL or a message, which is copied, and must not configure, subscribe or fork.
     *
     * The first sees the options as they would be, and its message refuses the whole change. It
     * runs under a lock, so it must not load a library or ask for the status. The second is called
     * once they are in force, and may block; its message makes the change give -EIO, but does not
     * undo it. Calls of the same function never overlap.
     */
    const char *(*check_options)(const wtr_options *proposed, void *user);
    const char *(*on_options)(const wtr_options *options, void *user);

    /**
     * Gives the samples of `sample=` the host's frames. It runs in a handler of SIGTRAP, on any
     * thread that was just sampled, with the ucontext_t. It may call wtr_stack_add, innermost
     * first.
     */
    wtr_sample_frames (*on_sample)(wtr_stack *stack, void *context, void *user);
} wtr_config;

/**
 * Puts the configuration into force, all of it or none, until wtr_shutdown. Of `config`, only
 * `option_names` is referred to after the call. Any thread, but not during another start-up or
 * shutdown; not signal-safe; may block, allocate, create files and start threads.
 * Returns 0, what wtr_configure returns, -EALREADY after a start-up without a shutdown, or -EBUSY
 * for a clock once there are records or subscriptions.
 */
WTR_API int wtr_startup(const wtr_config *config);

/**
 * Turns all tracepoints off, completes and closes the files, ends the engine's threads, puts the
 * signal handlers back and frees the rings. No callback of the configuration runs after it. Until
 * the next wtr_startup, wtr_configure, wtr_subscribe and wtr_snap give -ESHUTDOWN. Handles and
 * actions stay valid.
 *
 * Other threads may go on hitting tracepoints meanwhile, but must not configure, subscribe, flush
 * or ask for the status. Any thread; not signal-safe; blocks.
 * Returns 0, -EINVAL without a start-up, -EBUSY while there is a subscription, -EDEADLK from a
 * callback or inside a record, or -ETIMEDOUT if a record or a file made no progress for 5 seconds.
 * After that last one tracing is off, nothing is freed, and the call can be repeated.
 */
WTR_API int wtr_shutdown(void);

/**
 * Around a fork. Plain fork is safe without them; clone and _Fork need the child's hook on kernels
 * that lack MADV_WIPEONFORK.
 *
 * The first flushes, so that the parent may _exit, and holds off changes of the options until the
 * second, which is also for a fork that failed. The third gives the child an engine of its own and
 * starts its threads, which would otherwise happen at its first record. A child that is about to
 * exec can leave it out. On the forking thread; not signal-safe; they may block, and the third may
 * allocate.
 */
WTR_API void wtr_fork_prepare(void);
WTR_API void wtr_fork_parent(void);
WTR_API void wtr_fork_child(void);

/* Options. These are for `check_options` and `on_options`, and never block or allocate. */

/**
 * Returns a value of one of `option_names`, without its braces, or NULL past the last. They are in
 * the order given, from the start-up or the last `NAME=none` on. A repeated one moves to the end,
 * but the first stays too. The name "trigger" gives each trigger's action, "trigger=method" the
 * patterns of those triggers, and "sample" the sampled events. Valid until the callback returns.
 */
WTR_API const char *wtr_options_value(const wtr_options *options, const char *name, size_t index);

/** Returns non-zero if these options give the tracepoint a destination or a trigger. */
WTR_API int wtr_options_select(const wtr_options *options, const wtr_tracepoint *tracepoint);

/* Tracepoints */

/** Zero it, set `size` to its sizeof, and give at least `component` and `name`. */
typedef struct wtr_definition {
    size_t size;
    const char *component; /**< letters, digits and '_'; its first tracepoint registers it */
    const char *name;      /**< UTF-8 without control characters; an exit has that of its entry */
    const char *format;    /**< a template as for the macros, but without long double */
    const char *groups;    /**< separated by commas */
    wtr_kind kind;
    uint32_t level; /**< 0 to 255; 0 and 1 are on by default */

    /**
     * Either array may be NULL, or has `arg_count` items, one for each conversion. A NULL item
     * leaves the argument the name that the template gives it, or the blob without a media type.
     */
    size_t arg_count;
    const char *const *arg_names;
    const char *const *media_types;

    /**
     * The name of the integer or pointer argument that holds a task id. Entries and exits with the
     * same non-zero task pair with each other, on whichever threads they were recorded.
     */
    const char *task;

    uint32_t has_number; /**< if 0, it takes the component's next number */
    uint32_t number;
} wtr_definition;

/**
 * Adds a tracepoint, on or off as the options say. The strings are copied, and the handle is valid
 * for the life of the process. An equal definition gives the same handle and takes no memory.
 * Any thread, also before wtr_startup; signal-safe; takes a short lock; never calls malloc.
 * Returns 0, -EINVAL, or -ENOSPC if the catalog is full.
 */
WTR_API int wtr_tracepoint_register(const wtr_definition *definition, wtr_tracepoint **out);

/**
 * The address of a byte that is 1 while a hit would have any effect, and else 0. It never moves, so
 * generated code can test it. Any thread; signal-safe; never blocks or allocates.
 */
WTR_API const volatile uint8_t *wtr_tracepoint_flag(const wtr_tracepoint *tracepoint);

/**
 * Like the flag, but non-zero also while tracing is suspended: for deciding whether to install a
 * costly hook. Any thread; signal-safe; never blocks or allocates.
 */
WTR_API int wtr_tracepoint_is_selected(const wtr_tracepoint *tracepoint);

/*
 * Emitting
 *
 * `thread` is the calling thread's handle, or NULL to have it looked up. Like the macros, these may
 * be called on any thread and in a signal handler, do nothing while the flag is 0, keep errno,
 * never call malloc, and block only as `wait=` allows.
 */

/** The operands are those that printf would take; `%*ph` takes an int size and a pointer. */
WTR_API WTR_NOPLT_ void wtr_emit(wtr_thread *thread, wtr_tracepoint *tracepoint, ...);
WTR_API WTR_NOPLT_ void wtr_emit_va(wtr_thread *thread, wtr_tracepoint *tracepoint,
                                    va_list operands);

/** One operand. Integers of any width go into `i` or `u`, and strings into `p`. */
typedef union wtr_value {
    int64_t i;
    uint64_t u;
    double d;
    const void *p;
} wtr_value;

/** The fastest way to emit. Returns 0, or -EINVAL if `count` does not fit the template. */
WTR_API WTR_NOPLT_ int wtr_emit_values(wtr_thread *thread, wtr_tracepoint *tracepoint,
                                       const wtr_value *values, size_t count);

/**
 * Begins a record of a tracepoint whose last conversion is `%*ph`, and returns `size` unaligned
 * bytes in which to build that blob. `values` are the operands before it; what they point to must
 * last until the commit. If they are all numbers, the bytes are usually in the ring itself.
 *
 * Returns NULL, and then there is nothing to commit, if the flag is 0. It also does for wrong
 * operands, for no memory, and while the thread has another reservation; those count as lost.
 */
WTR_API void *wtr_reserve(wtr_thread *thread, wtr_tracepoint *tracepoint, const wtr_value *values,
                          size_t count, size_t size);

/** Ends the thread's reservation. The record has this time, and the first `size` of the bytes. */
WTR_API void wtr_commit(wtr_thread *thread, size_t size);

/*
 * Threads
 *
 * Attaching is optional. A handle is for its own thread alone, until that detaches or ends; it
 * survives a shutdown and a fork. These act on the calling thread, are not signal-safe, take a
 * short lock and never call malloc.
 */

/**
 * From now on the thread's records show `id` and `name`, of which 63 bytes are kept. With 0 and
 * NULL they show the kernel's. Returns 0, -EINVAL, -ENOMEM, -EALREADY, or -EBUSY inside a record.
 */
WTR_API int wtr_thread_attach(uint64_t id, const char *name, wtr_thread **out);

/**
 * Names are kept for each buffer, so the latest earlier records show the new one too.
 * Returns 0, or -EINVAL if the handle is not that of the calling thread.
 */
WTR_API int wtr_thread_rename(wtr_thread *thread, const char *name);

/**
 * Ends the thread's streams and gives up its rings, as its end would. The records stay.
 * Returns 0, -EINVAL for another thread's handle, or -EBUSY inside a record.
 */
WTR_API int wtr_thread_detach(wtr_thread *thread);

/*
 * Tasks and unwinding
 *
 * A task is a fiber, a coroutine or a request, known by any id but 0 that is unique in the process
 * while it has open spans. These functions only record, and are as wtr_emit, but the first call of
 * each takes a short lock. They record whenever `maximal=` or `minimal=` selects anything.
 */

/**
 * Says that the calling thread now runs `task`, or no task if that is 0. Until the next switch, its
 * spans that name no task themselves nest under that one. A task that no thread runs is asleep.
 */
WTR_API WTR_NOPLT_ void wtr_task_switch(wtr_thread *thread, uint64_t task);

/** Names a task, from any thread. */
WTR_API void wtr_task_name(wtr_thread *thread, uint64_t task, const char *name);

/**
 * Ends the spans that an error or a longjmp has left, on the running task or else on the thread:
 * all that are inside an open span of `kept`, which is its entry or its exit. That span is the
 * innermost one if `skip` is 0, the next one outward if it is 1, and so on. With NULL, or if there
 * is no such span, all end. Does nothing while the flag of `kept` is 0.
 */
WTR_API void wtr_unwind(wtr_thread *thread, const wtr_tracepoint *kept, uint32_t skip);

/* Generated code */

typedef enum wtr_code_event {
    WTR_CODE_LOAD = 0,   /**< code_load: address, size, name, bytes */
    WTR_CODE_MOVE = 1,   /**< code_move: from, to, size */
    WTR_CODE_UNLOAD = 2, /**< code_unload: address */
    WTR_CODE_RUN = 3     /**< code_run: address, size */
} wtr_code_event;

/** Registers these four events in `component` and group `code`, as wtr_tracepoint_register does. */
WTR_API int wtr_code_register(const char *component, uint32_t level, wtr_code **out);

/** Returns one event's tracepoint, or NULL. Any thread; signal-safe; never blocks or allocates. */
WTR_API wtr_tracepoint *wtr_code_tracepoint(wtr_code *code, wtr_code_event event);

/**
 * Call these before the code first runs at an address, and after it last did. `bytes` are its
 * `size` bytes, wherever they can be read, or NULL to leave them out. A load replaces the code that
 * began at its address. The records go to rings of their own, which keep those of live code.
 * They are as wtr_emit, but take a lock, and block signals while they hold it.
 */
WTR_API void wtr_code_load(wtr_code *code, uint64_t address, size_t size, const char *name,
                           const void *bytes);
WTR_API void wtr_code_move(wtr_code *code, uint64_t from, uint64_t to, size_t size);
WTR_API void wtr_code_unload(wtr_code *code, uint64_t address);

/** Says that every instruction in this range ran once. It is as wtr_emit. */
WTR_API void wtr_code_run(wtr_thread *thread, wtr_code *code, uint64_t address, size_t size);

/* Stacks */

/**
 * Does what the trigger action `backtrace` does: records the frames that `walk_stack` gives, or the
 * native ones if it gives none. Any thread; not signal-safe; may block and allocate.
 */
WTR_API void wtr_emit_stack(void);

/**
 * Records one frame as `wtr.frame`, or adds it to a sample. `file` may be NULL, and `line` 0. Only
 * inside `walk_stack` or `on_sample`; otherwise as wtr_emit. Returns non-zero once no more frames
 * are wanted.
 */
WTR_API int wtr_stack_add(wtr_stack *stack, const char *function, const char *file, uint32_t line);

/**
 * Names the thread in its samples, unless wtr_thread_attach has. It is as wtr_stack_add, and does
 * nothing for a backtrace.
 */
WTR_API void wtr_stack_name_thread(wtr_stack *stack, const char *name);

/**
 * After WTR_FRAMES_LATER: calls `walk_stack`, whose frames replace the native ones in the calling
 * thread's samples that have waited for up to 100 ms. Any thread; as signal-safe as `walk_stack`;
 * never blocks or allocates.
 */
WTR_API void wtr_sample_stack(void);

#ifdef __cplusplus
}
#endif

#endif
