/**
 * Runs a tool over a trace, and decodes the instructions that its records point to. Link
 * libwraptrace-reader.
 *
 * Nothing here is signal-safe. Unless a function says otherwise it may be called on any thread, and
 * never blocks or allocates. After a failure, wtr_reader_error_message says why. Later releases may
 * add values to the enums.
 */
#ifndef WRAPTRACE_ANALYSIS_H
#define WRAPTRACE_ANALYSIS_H

#include <wraptrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The runner */

/**
 * A shard is the records of one thread id in one process of one input. To bound memory, a shard may
 * be ended early, once hundreds of others have been active since its last record. The thread's next
 * record then begins a new shard.
 */
typedef struct wtr_shard wtr_shard;

/**
 * A tool's callbacks. Zero the struct and set `size` to its sizeof. Every callback is optional, and
 * a non-zero result ends the run.
 *
 * Only `record` runs on the workers. The others run on the caller's thread, in an order that does
 * not depend on the number of jobs. So a tool that counts in `state`, and adds that up in
 * `shard_end`, needs no lock and gives the same result for any number of jobs.
 */
typedef struct wtr_tool {
    size_t size;
    void *user;
    size_t state_size; /**< bytes of `state` for each shard, zeroed at first */

    int (*begin)(void *user);

    /**
     * Sees all records in the reader's order. Returns 1 to pass a record on to its shard, 0 to drop
     * it, or a negative errno. It is the only other callback that can run while `record` is
     * running.
     */
    int (*filter)(const wtr_record *record, void *user);

    int (*shard_begin)(wtr_shard *shard, void *state, void *user);

    /** A shard's records come one at a time and in order. With one job, so do all records. */
    int (*record)(const wtr_record *record, void *state, void *user);

    /** Called for each shard whose `shard_begin` succeeded, even if the run has failed. */
    int (*shard_end)(void *state, void *user);

    /** Called last, unless the run has failed. */
    int (*report)(void *user);
} wtr_tool;

/** Zero it and set `size` to its sizeof. */
typedef struct wtr_analysis_options {
    size_t size;
    const char *sysroot; /**< where module files are looked up; NULL for the reader's */
    size_t jobs;         /**< threads, the caller's included; 0 for one on each core; at most 64 */
} wtr_analysis_options;

/**
 * Runs `tool` over the remaining records of `reader`, which must not have been opened with
 * `follow`. Code and modules come from the whole input, whatever the reader's slice. Module files
 * that cannot be used are reported to the reader's `on_notice`, on the caller's thread. `options`
 * may be NULL.
 *
 * It blocks, allocates and replaces this thread's error message. Runs on separate readers are
 * independent. Returns 0, a negative errno, or the result of the first callback that failed.
 */
WTR_API int wtr_analysis_run(wtr_reader *reader, const wtr_tool *tool,
                             const wtr_analysis_options *options);

/**
 * For a callback that fails: formats this thread's error message as printf would, and returns
 * `error`. wtr_analysis_run passes the message on to its caller's thread. It allocates only if
 * printf would.
 */
WTR_API int wtr_analysis_fail(int error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

typedef enum wtr_ran {
    WTR_RAN_NOTHING = 0,
    WTR_RAN_NEAR = 1, /**< a sample that may have skidded past the instruction that caused it */
    WTR_RAN_AT = 2,   /**< an exact sample */
    WTR_RAN_BLOCK = 3 /**< a code_run: each instruction in the range ran once */
} wtr_ran;

/**
 * Gets the range of code that ran, according to the record. A sample's size is 1. For
 * WTR_RAN_NOTHING the size is 0.
 */
WTR_API wtr_ran wtr_record_ran(const wtr_record *record, uint64_t *address, uint64_t *size);

/* Instructions */

/**
 * The instruction at an address, or why there is none. It is valid until the callback that received
 * it returns. Its strings, bytes and function stay valid until wtr_analysis_run returns.
 */
typedef struct wtr_instruction wtr_instruction;

/**
 * A function of a module or of the kernel, or one piece of generated code. Equal functions have the
 * same pointer.
 */
typedef struct wtr_function wtr_function;

typedef enum wtr_finding {
    WTR_FOUND_CODE = 0,
    WTR_FOUND_UNDECODABLE = 1, /**< bytes that the decoder does not know */
    WTR_FOUND_NO_BYTES = 2,    /**< a module without its file, or a load without its bytes */
    WTR_FOUND_UNKNOWN = 3,     /**< neither a module nor announced code */
    WTR_FOUND_KERNEL = 4,
    WTR_FOUND_VDSO = 5
} wtr_finding;

WTR_API wtr_finding wtr_instruction_finding(const wtr_instruction *instruction);
WTR_API uint64_t wtr_instruction_address(const wtr_instruction *instruction);

/** The architecture, as ELF's e_machine, or 0 if the input does not say. */
WTR_API unsigned wtr_instruction_machine(const wtr_instruction *instruction);

/** Borrows the bytes from the address to the end of what is known, which may be none. */
WTR_API const uint8_t *wtr_instruction_bytes(const wtr_instruction *instruction, size_t *size);

/** The instruction's length in bytes, or 0 if it is not known. */
WTR_API size_t wtr_instruction_length(const wtr_instruction *instruction);

/** The mnemonic, in lower case and without prefixes, or "" if it was not decoded. */
WTR_API const char *wtr_instruction_mnemonic(const wtr_instruction *instruction);

/**
 * The category, which on every architecture is "move", "integer", "simd", "branch", "call",
 * "return", "atomic", "system", "nop" or "other". It is "" if the instruction was not decoded.
 */
WTR_API const char *wtr_instruction_category(const wtr_instruction *instruction);

/**
 * Writes the disassembly, in Intel syntax on x86-64, or "" if there is none. Like snprintf, it
 * returns the full length and stores at most `size` bytes. It may take a lock.
 */
WTR_API size_t wtr_instruction_text(const wtr_instruction *instruction, char *out, size_t size);

/** The module's file name, or "[generated]", "[kernel]", "[vdso]", "[anonymous]" or "[unknown]". */
WTR_API const char *wtr_instruction_module(const wtr_instruction *instruction);

/** Returns the containing function and sets the offset in it; NULL and 0 if there is none. */
WTR_API const wtr_function *wtr_instruction_function(const wtr_instruction *instruction,
                                                     uint64_t *offset);

/**
 * Gets the instruction's place in the source. Depth 0 is the innermost inlined function, each
 * further depth is the call of the one before, and the last is in the containing function. Without
 * a known line, `*file` is NULL and `*line` is 0. Returns 1, or 0 past the last depth and outside
 * any function. It may read debug information, take a lock and allocate.
 */
WTR_API int wtr_instruction_source(const wtr_instruction *instruction, size_t depth,
                                   const char **function, const char **file, uint32_t *line);

/** Stores in `entry` what the tool needs of an instruction. A non-zero result is a failure. */
typedef int (*wtr_fill_fn)(const wtr_instruction *instruction, void *entry, void *user);

/** The function's name, demangled. It is "" for generated code that was announced without one. */
WTR_API const char *wtr_function_name(const wtr_function *function);

WTR_API uint64_t wtr_function_size(const wtr_function *function);

/**
 * Decodes the instruction at `offset` in the function, bypassing the caches, and calls `fill`.
 * Addresses are those of a module's file, as objdump shows them. It may take a lock and allocate.
 * Returns the result of `fill`, -ERANGE for an offset outside the function, -ENOTSUP or -ENOMEM.
 */
WTR_API int wtr_function_decode(const wtr_function *function, uint64_t offset, wtr_fill_fn fill,
                                void *entry, void *user);

/* The decode cache */

/**
 * Maps an address, at the time of its shard's current record, to a cache entry that the tool
 * defines. Only that shard's callbacks may use the cache, and `fill` and `visit` may not. To bound
 * memory it may be cleared in any call on it, and between records. So a cache entry must not own
 * resources.
 */
typedef struct wtr_cache wtr_cache;

/** Zero it and set `size` to its sizeof. */
typedef struct wtr_cache_options {
    size_t size;
    size_t entry_size; /**< at most 4096; entries are aligned to 8 and start as zeros */
    wtr_fill_fn fill;  /**< called for each address that is new, whatever is found there */
    void *user;
    uint32_t bytes_only; /**< non-zero: skip decoding, so any architecture is accepted */
} wtr_cache_options;

/**
 * Creates a cache, which is freed after `shard_end`. It allocates. Returns 0, -EINVAL or -ENOMEM.
 */
WTR_API int wtr_cache_open(wtr_shard *shard, const wtr_cache_options *options, wtr_cache **out);

/**
 * Borrows the cache entry for `address`, until the next call on this cache or the end of the
 * callback. The entry is refilled if the code at that address has changed. A miss may open a
 * module's file, take a lock and allocate, but not for each instruction. Returns 0, -ENOMEM,
 * -ENOTSUP for an architecture other than x86-64 and AArch64, or the failure of `fill`, in which
 * case nothing is cached.
 */
WTR_API int wtr_cache_find(wtr_cache *cache, uint64_t address, void **entry);

/**
 * Calls `visit` with the cache entry of each instruction that begins in the range. It stops after
 * an instruction whose length is not known. Returns what wtr_cache_find does, or the non-zero
 * result of `visit`.
 */
WTR_API int wtr_cache_walk(wtr_cache *cache, uint64_t address, uint64_t size,
                           int (*visit)(void *entry, void *user), void *user);

/** Forgets all entries and frees their memory. */
WTR_API void wtr_cache_clear(wtr_cache *cache);

#ifdef __cplusplus
}
#endif

#endif
