#include "explain/places.h"

#include <errno.h>

enum {
    PLACES_MAX = 1 << 16,
    KEY_MAX = 4096,
    FRAMES_SEARCHED = 64,

    /* Only a first guess. Samples that cover most of a measured time are scaled to it. */
    CYCLES_PER_NANOSECOND = 3
};

enum timing_quality {
    NO_TIMING,
    BY_CYCLES,
    BY_CLOCK
};

unsigned wtri_timing_quality(const struct wtri_tracepoint *event)
{
    const char *const name = event->definition.name;
    if (wtri_is_clock_event(name))
        return BY_CLOCK;
    return strstr(name, "cycles") && !strstr(name, "stalled") && !strstr(name, "bus") ? BY_CYCLES
                                                                                      : NO_TIMING;
}

static const char *file_name(const char *module)
{
    const char *const slash = strrchr(module, '/');
    return slash ? slash + 1 : module;
}

static bool is_in_kernel(struct wtri_frame frame)
{
    return strcmp(frame.module, "[kernel]") == 0 || strcmp(frame.module, "[vdso]") == 0;
}

/* Whether it is a named function of the program, and not of the system below it. */
static bool is_own(struct wtri_frame frame)
{
    static const char *const system[] = {"libc.so", "libc-2", "libpthread", "libstdc++", "libc++"};
    for (size_t i = 0; i < WTRI_COUNT(system); i++)
        if (strncmp(file_name(frame.module), system[i], strlen(system[i])) == 0)
            return false;
    return frame.function && !is_in_kernel(frame);
}

struct stack {
    const struct wtri_history *history;
    const wtr_record *record;
    struct wtri_sample sample;
};

static struct wtri_frame frame_at(const struct stack *stack, size_t index)
{
    return wtri_frame_of(stack->history, stack->record, &stack->sample, index);
}

/* Returns the index of the innermost frame that is the program's own, else `otherwise`. */
static size_t find_own_frame(const struct stack *stack, size_t otherwise)
{
    for (size_t i = 0; i < wtri_min(stack->sample.depth, FRAMES_SEARCHED); i++)
        if (is_own(frame_at(stack, i)))
            return i;
    return otherwise;
}

static struct wtri_code_place describe(const struct stack *stack, size_t named, size_t first)
{
    const struct wtri_frame frame = frame_at(stack, named);
    struct wtri_code_place place = {frame.function, file_name(frame.module), .frame = frame};
    size_t own_depth = 0;
    for (size_t i = first; i < stack->sample.depth && place.depth < WTRI_PLACE_FRAMES; i++) {
        const struct wtri_frame caller = frame_at(stack, i);
        if (i > named && strcmp(caller.module, "[unknown]") == 0)
            break; /* the chain of frame pointers is broken */
        if (caller.function || i == first)
            place.frames[place.depth++] =
                caller.function ? caller.function : file_name(caller.module);
        own_depth = is_own(caller) ? place.depth : own_depth;
    }
    /* Beyond the program's own frames there is only the start of the thread. */
    place.reaches_program = own_depth > 0;
    place.depth = own_depth > 0 ? own_depth : place.depth;
    return place;
}

/* Places are equal if their module and first `key_depth` frames are. */
static const struct wtri_code_place *intern(struct wtri_places *places,
                                            const struct wtri_code_place *place, size_t key_depth)
{
    char bytes[KEY_MAX];
    struct wtri_text key = {bytes, 0, sizeof bytes};
    wtri_text_char(&key, (char)key_depth);
    wtri_text_string(&key, place->module);
    for (size_t i = 0; i < wtri_min(key_depth, place->depth); i++)
        wtri_text_add(&key, place->frames[i], strlen(place->frames[i]) + 1);
    const size_t size = wtri_min(key.size, sizeof bytes);
    struct wtri_code_place *known = wtri_table_find(&places->known, bytes, size);
    if (known) {
        size_t same = 0;
        while (same < wtri_min(known->depth, place->depth) &&
               strcmp(known->frames[same], place->frames[same]) == 0)
            same++;
        known->depth = same;
        if (known->frame.file != place->frame.file || known->frame.address != place->frame.address)
            known->frame.file = NULL;
    } else if (places->known.count < PLACES_MAX) {
        if ((known = wtri_table_add(&places->known, bytes, size, sizeof *known)))
            *known = *place;
        else
            places->error = wtri_source_errno(NULL, -ENOMEM);
    }
    return known;
}

/* Time in the kernel, or in code without a name, goes to the program's function that called it. */
const struct wtri_code_place *wtri_place_of_sample(struct wtri_places *places,
                                                   const wtr_record *record, uint64_t *time)
{
    struct stack stack = {.record = record};
    if (!wtri_sample_decode(record, &stack.sample))
        return NULL;
    if (!(stack.history = wtri_symbols_history(&places->symbols))) {
        places->error = places->symbols.error;
        return NULL;
    }
    const bool is_clock = wtri_timing_quality(record->tracepoint) == BY_CLOCK;
    *time = stack.sample.period / (is_clock ? 1 : CYCLES_PER_NANOSECOND);
    const struct wtri_frame leaf = frame_at(&stack, 0);
    const size_t named = leaf.function && !is_in_kernel(leaf) ? 0 : find_own_frame(&stack, 0);
    const struct wtri_code_place place = describe(&stack, named, named);
    return intern(places, &place, 1);
}

/* Every wait ends up in the kernel's scheduler, so its frames say nothing. */
const struct wtri_code_place *wtri_place_of_wait(struct wtri_places *places,
                                                 const struct wtri_wait *wait)
{
    struct stack stack = {.record = wait->stack};
    if (wait->kind != WTRI_BLOCKED)
        return NULL;
    if (!(stack.history = wtri_wait_stack(wait, &places->symbols, &stack.sample))) {
        places->error = places->symbols.error ? places->symbols.error : places->error;
        return NULL;
    }
    size_t first = 0;
    while (first < stack.sample.depth && is_in_kernel(frame_at(&stack, first)))
        first++;
    if (first == stack.sample.depth)
        return NULL;
    const struct wtri_code_place place = describe(&stack, find_own_frame(&stack, first), first);
    return intern(places, &place, WTRI_PLACE_FRAMES);
}

void wtri_places_free(struct wtri_places *places)
{
    wtri_table_free(&places->known);
    wtri_symbols_free(&places->symbols);
}
