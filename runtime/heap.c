#include "heap.h"

#include <pthread.h>

__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *memory, size_t size, int flags);
__attribute__((weak)) void dallocx(void *memory, int flags);
__attribute__((weak)) int mallctl(const char *name, void *old, size_t *old_size, void *replacement,
                                  size_t replacement_size);

/* jemalloc's MALLOCX_ARENA and MALLOCX_TCACHE_NONE. A thread cache would mix the arenas. */
#define ARENA_FLAGS(arena) ((int)((arena) + 1) << 20 | 1 << 8)

static int flags;

static void *arena_resize(void *memory, size_t size)
{
    return memory ? rallocx(memory, size, flags) : mallocx(size, flags);
}

static void arena_release(void *memory)
{
    if (memory)
        dallocx(memory, flags);
}

static void create_arena(void)
{
    unsigned arena;
    size_t size = sizeof arena;
    if (mallocx && rallocx && dallocx && mallctl &&
        mallctl("arenas.create", &arena, &size, NULL, 0) == 0)
        flags = ARENA_FLAGS(arena);
}

const struct wtri_allocator *wtri_heap(void)
{
    static const struct wtri_allocator private_arena = {arena_resize, arena_release};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_arena);
    return flags ? &private_arena : &wtri_libc_allocator;
}

struct wtri_text wtri_heap_print(void (*print)(struct wtri_text *out))
{
    struct wtri_buffer buffer = {0};
    struct wtri_text text = {0};
    while (wtri_buffer_reserve(&buffer, text.size + 4096, wtri_heap())) {
        text = (struct wtri_text){(char *)buffer.bytes, 0, buffer.capacity};
        print(&text);
        if (wtri_text_end(&text) < text.capacity)
            return text;
    }
    wtri_buffer_free(&buffer, wtri_heap());
    return (struct wtri_text){0};
}
