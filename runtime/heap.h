/*
 * The engine's few heap allocations, none of them on a writer's path. In a host that runs on
 * jemalloc they come from a private arena; otherwise from libc. The library must not link jemalloc:
 * its static TLS would keep the library from being loaded with dlopen.
 */
#ifndef WTRI_HEAP_H
#define WTRI_HEAP_H

#include "core/memory.h"

const struct wtri_allocator *wtri_heap(void);

#endif
