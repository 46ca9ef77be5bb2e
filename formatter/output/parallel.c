/*
 * All workers do the same: copy a batch of records while holding `reading`, make its lines with a
 * printer of their own, and write them when the batch's turn has come. So the work balances itself,
 * whether it lies in the input or in the style.
 */
#include "output/parallel.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum {
    WORKERS_MAX = 4,
    ALONE = 16384, /* records before further threads are worth starting */
    BATCH_RECORDS = 2048,
    BATCH_BYTES = 256 << 10,
    LINES_MAX = 4 << 20, /* bytes that wait for their turn */
};

struct shared {
    struct wtri_printer *printer;

    pthread_mutex_t reading;
    wtri_next_fn next;
    void *user;
    const wtr_record *pending; /* what `next` gave and no batch has yet */
    size_t pending_count;
    uint64_t rows; /* calls of `next` */
    uint64_t batches;
    bool is_ended;

    pthread_mutex_t writing;
    pthread_cond_t turn_passed;
    uint64_t turn;
    _Atomic int error;
};

struct worker {
    struct shared *shared;
    pthread_t thread;
    uint64_t batch;
    size_t count;
    struct line {
        wtr_record record;
        struct wtri_line_place place;
    } lines[BATCH_RECORDS];
    struct wtri_buffer bytes; /* what their records point to */
    struct kept_thread {
        const struct wtri_thread *copy;     /* among those bytes */
        const struct wtri_thread *original; /* which cannot change within a row */
        uint64_t row;
    } threads[64];
    struct wtri_printer printer;
};

static void *keep(struct worker *worker, const void *bytes, size_t size)
{
    uint8_t *const copy = worker->bytes.bytes + worker->bytes.size;
    wtri_copy(copy, bytes, size);
    worker->bytes.size += wtri_round_up(size, _Alignof(struct wtri_thread));
    return copy;
}

static const struct wtri_thread *keep_thread(struct worker *worker,
                                             const struct wtri_thread *thread)
{
    struct kept_thread *const kept =
        &worker->threads[(thread->stream + thread->pid) % WTRI_COUNT(worker->threads)];
    if (WTRI_LIKELY(kept->original == thread && kept->row == worker->shared->rows))
        return kept->copy;
    if (!kept->copy || !wtri_thread_equals(kept->copy, thread)) {
        struct wtri_thread *const copy = keep(worker, thread, sizeof *thread);
        if (thread->long_name)
            copy->long_name = keep(worker, thread->long_name, strlen(thread->long_name) + 1);
        kept->copy = copy;
    }
    kept->original = thread;
    kept->row = worker->shared->rows;
    return kept->copy;
}

/* False if there is no room. Only an empty batch can grow, since nothing points into it. */
static inline bool add(struct worker *worker, const wtr_record *record)
{
    const char *const long_name = record->thread->long_name;
    const size_t needed = worker->bytes.size + record->args_size + 2 * sizeof *record->thread +
                          (WTRI_UNLIKELY(long_name) ? strlen(long_name) : 0);
    if (WTRI_UNLIKELY(needed > worker->bytes.capacity) &&
        (worker->count > 0 ||
         !wtri_buffer_reserve(&worker->bytes, needed + BATCH_BYTES, &wtri_libc_allocator)))
        return false;
    struct line *const line = &worker->lines[worker->count++];
    line->record = *record;
    line->record.thread = keep_thread(worker, record->thread);
    line->record.args = keep(worker, record->args, record->args_size);
    line->place = wtri_printer_place(worker->shared->printer, record);
    return true;
}

/* False at the end. */
static bool take_batch(struct worker *worker)
{
    struct shared *const shared = worker->shared;
    worker->count = worker->bytes.size = 0;
    memset(worker->threads, 0, sizeof worker->threads);
    pthread_mutex_lock(&shared->reading);
    while (!shared->is_ended && !shared->error) {
        const wtr_record *record = shared->pending;
        const wtr_record *const end =
            record + wtri_min(shared->pending_count, BATCH_RECORDS - worker->count);
        while (record < end && add(worker, record))
            record++;
        shared->pending_count -= (size_t)(record - shared->pending);
        shared->pending = record;
        if (shared->pending_count > 0 && worker->count == 0)
            shared->error = -ENOMEM;
        if (shared->pending_count > 0)
            break;
        shared->pending_count = shared->next(&shared->pending, shared->user);
        shared->is_ended = shared->pending_count == 0;
        shared->rows++;
    }
    worker->batch = shared->batches;
    shared->batches += worker->count > 0;
    pthread_mutex_unlock(&shared->reading);
    return worker->count > 0;
}

static void write_in_turn(struct worker *worker, bool is_last)
{
    struct shared *const shared = worker->shared;
    struct wtri_outlet *const outlet = &worker->printer.outlet;
    pthread_mutex_lock(&shared->writing);
    while (shared->turn != worker->batch)
        pthread_cond_wait(&shared->turn_passed, &shared->writing);
    if (!outlet->error)
        outlet->error = shared->error;
    if (wtri_outlet_flush(outlet) != 0)
        shared->error = outlet->error;
    shared->turn += is_last;
    pthread_mutex_unlock(&shared->writing);
    pthread_cond_broadcast(&shared->turn_passed);
}

static void *work(void *argument)
{
    struct worker *const worker = argument;
    while (take_batch(worker)) {
        for (const struct line *line = worker->lines; line < worker->lines + worker->count;
             line++) {
            wtri_print_at(&worker->printer, &line->record, line->place);
            if (WTRI_UNLIKELY(worker->printer.outlet.bytes.size > LINES_MAX))
                write_in_turn(worker, false);
        }
        write_in_turn(worker, true);
    }
    return NULL;
}

static size_t count_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores)
                                                           : WORKERS_MAX;
}

static void run_workers(struct shared *shared, struct worker *workers, size_t count)
{
    const struct wtri_printer *const model = shared->printer;
    size_t started = 1;
    for (size_t i = 0; i < count; i++) {
        workers[i].shared = shared;
        workers[i].printer =
            (struct wtri_printer){.outlet = {.fd = model->outlet.fd, .is_held = true},
                                  .style = model->style,
                                  .options = model->options,
                                  .colour = model->colour};
    }
    while (started < count &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(&workers[0]);
    for (size_t i = 0; i < started; i++) {
        if (i > 0)
            pthread_join(workers[i].thread, NULL);
        wtri_printer_close(&workers[i].printer);
        wtri_buffer_free(&workers[i].bytes, &wtri_libc_allocator);
    }
}

int wtri_print_all(struct wtri_printer *printer, wtri_next_fn next, void *user)
{
    const size_t count = wtri_min(count_cores(), WORKERS_MAX);
    struct worker *workers = NULL;
    const wtr_record *records = NULL;
    for (bool has_tried = count < 2; !workers;) {
        const size_t row = next(&records, user);
        for (size_t i = 0; i < row; i++)
            wtri_print(&records[i], printer);
        if (row == 0 || printer->outlet.error)
            return printer->outlet.error;
        if (!has_tried && printer->lines >= ALONE && wtri_outlet_flush(&printer->outlet) == 0) {
            workers = calloc(count, sizeof *workers);
            has_tried = true;
        }
    }
    struct shared shared = {.printer = printer,
                            .reading = PTHREAD_MUTEX_INITIALIZER,
                            .next = next,
                            .pending = records,
                            .user = user,
                            .writing = PTHREAD_MUTEX_INITIALIZER,
                            .turn_passed = PTHREAD_COND_INITIALIZER};
    run_workers(&shared, workers, count);
    free(workers);
    return printer->outlet.error = shared.error;
}
