/* Writes a streamed OMR trace as the engine would: four threads that take turns at random. */
#include "bench.h"

#include <stdio.h>
#include <string.h>

enum {
    BUFFER_SIZE = 8192,
    DATA_OFFSET = 64 + sizeof "worker-0",
    THREADS = 4,
    TRACEPOINTS = 6
};

#define START_TICKS UINT64_C(0xB0F0000000)
#define START_MILLIS UINT64_C(1767607200000)

static const char messages[] = "5.1\n"
                               "shop.0 0 1 1 N Trc_Order \"  order %d has %u items\"\n"
                               "shop.1 2 1 1 N Trc_Pay_Entry \" >pay(cart=%p, lines=%d)\"\n"
                               "shop.2 4 1 1 N Trc_Pay_Exit \" <pay -> %d\"\n"
                               "shop.3 0 1 1 N Trc_Take \"  took %d from shelf %s\"\n"
                               "shop.4 0 1 1 N Trc_Sum \"  total %llu hash %llx\"\n"
                               "shop.5 0 1 1 N Trc_Label \"  label <%.*s> size %zu\"\n";

struct thread {
    struct {
        uint64_t latest, started, written, written_millis, id, handles[2];
        int32_t first_entry, next_entry;
        char rest[BUFFER_SIZE - 64];
    } buffer;
    size_t used;
};

static FILE *out;
static uint64_t ticks;

static void hand_over(struct thread *thread)
{
    thread->buffer.written = ticks;
    thread->buffer.written_millis = START_MILLIS + (ticks - START_TICKS) / 1000000;
    if (fwrite(&thread->buffer, BUFFER_SIZE, 1, out) != 1)
        die("the OMR trace", "it cannot be written");
    thread->buffer.latest = thread->buffer.started = ticks;
    thread->buffer.next_entry = -1;
    thread->used = DATA_OFFSET;
}

static void put_record(struct thread *thread, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (thread->used == BUFFER_SIZE)
            hand_over(thread);
        ((uint8_t *)&thread->buffer)[thread->used++] = bytes[i];
    }
    thread->buffer.next_entry = (int32_t)thread->used - 1;
}

static uint8_t *put(uint8_t *at, uint64_t value, size_t size)
{
    return mempcpy(at, &value, size);
}

static uint8_t *put_arguments(uint8_t *at, unsigned number, uint64_t random)
{
    static const char *const words[] = {"tea", "bread", "olive-oil", "lemon-cheese-apple"};
    const char *const word = words[random >> 20 & 3];
    switch (number) {
    case 0:
        return put(put(at, random >> 44, 4), random >> 30 & 0x3FF, 4);
    case 1:
        return put(put(at, random >> 17 & ~UINT64_C(7), 8), random >> 60, 4);
    case 2:
        return put(at, random >> 62, 4);
    case 3:
        return mempcpy(put(at, random >> 57, 4), word, strlen(word) + 1);
    case 4:
        return put(put(at, random >> 24, 8), random, 8);
    default:
        return put(mempcpy(put(at, strlen(word), 2), word, strlen(word)), random >> 48, 8);
    }
}

static void trace(struct thread *thread, unsigned number, uint64_t random)
{
    uint8_t record[64] = {0};
    const uint64_t upper = thread->buffer.latest >> 32;
    thread->buffer.latest = ticks;
    if (upper != ticks >> 32) {
        *put(record + 3, upper, 4) = 8;
        put_record(thread, record, 8);
    }
    record[1] = 1;
    record[2] = (uint8_t)(1 + number);
    uint8_t *const end =
        put_arguments(mempcpy(put(put(record + 3, ticks, 4), 4, 4), "shop", 4), number, random);
    *end = (uint8_t)(end + 1 - record);
    put_record(thread, record, *end);
}

static void put_header(void)
{
    static const struct {
        char tag[4];
        uint32_t size, version, modification, buffer_size, byte_order, sections[5], padding;
        char section_tag[4];
        uint32_t section_size, section_version, section_modification;
        uint64_t start_ticks, start_millis;
        uint32_t type, generations, pointer_size, unused;
    } header = {"UTTH", 96, 5, 0,           BUFFER_SIZE,  0x12345678, {48}, 0, "UTTS",
                48,     5,  0, START_TICKS, START_MILLIS, 1,          0,    8, 0};
    if (fwrite(&header, sizeof header, 1, out) != 1)
        die("the OMR trace", "it cannot be written");
}

void write_trc(const char *path, const char *dat_path, size_t count)
{
    static struct thread threads[THREADS];
    FILE *const dat = fopen(dat_path, "we");
    if (!dat || fputs(messages, dat) < 0 || fclose(dat) != 0 || !(out = fopen(path, "we")))
        die(path, "it or its messages cannot be written");
    put_header();
    ticks = START_TICKS;
    for (unsigned i = 0; i < THREADS; i++) {
        threads[i] = (struct thread){
            {ticks, ticks, 0, 0, 0x7F84C00015B0 + 0x1000 * i, {0}, DATA_OFFSET, DATA_OFFSET, ""},
            DATA_OFFSET + 1};
        (void)snprintf(threads[i].buffer.rest, sizeof "worker-0", "worker-%u", i);
    }
    uint64_t random = 1;
    for (size_t i = 0; i < count; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        ticks += 1 + (random >> 53);
        trace(&threads[random >> 40 & (THREADS - 1)], (unsigned)(random >> 32 & 0xFF) % TRACEPOINTS,
              random);
    }
    for (unsigned i = 0; i < THREADS; i++)
        hand_over(&threads[i]);
    if (fclose(out) != 0)
        die(path, "it cannot be written");
}
