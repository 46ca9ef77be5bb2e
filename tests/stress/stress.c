/*
 * `stress SCENARIO`: writers race subscribers, snaps and reconfiguration on tiny rings. Every
 * record checks itself and every reader must account for all of them. Made to run under TSan.
 */
#include "support/ledger.h"

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wraptrace/embed.h>
#include <wraptrace/reader.h>
#include <wraptrace/subscriber.h>

enum {
    WRITERS = 3,
    ROUNDS = 40 /* that each disturbance must complete before the writers may stop */
};

static char directory[] = "/tmp/wraptrace-stress-XXXXXX";
static _Atomic uint64_t emitted;
static _Atomic int disturbing;

static void must(bool condition, const char *what)
{
    if (!condition) {
        (void)fprintf(stderr, "stress: %s; %s; the files are in %s\n", what, wtr_error_message(),
                      directory);
        _exit(1);
    }
}

static void close_ledger(struct ledger *ledger)
{
    ledger_close(ledger);
    must(!ledger->fault[0], ledger->fault);
}

static struct ledger read_trace(const char *path)
{
    struct ledger ledger = {0};
    wtr_reader *reader = NULL;
    must(wtr_reader_open(&path, 1, NULL, &reader) == 0, "a trace does not open");
    must(wtr_reader_walk(reader, ledger_add, &ledger) == 0 && wtr_reader_damage(reader) == 0,
         "a trace is damaged");
    wtr_reader_close(reader);
    close_ledger(&ledger);
    return ledger;
}

static void *write_long_lived(void *unused)
{
    for (uint64_t count = 0; disturbing; count += 100, emitted += 100)
        emit_series(count, 100, count % 3 ? 60 : 1900);
    return unused;
}

static void *write_short_lived(void *unused)
{
    for (uintptr_t count = 1; disturbing; count = count * 7 % 199, emitted += count) {
        pthread_t thread;
        must(pthread_create(&thread, NULL, emit_thread, (void *)(count * 7 % 199)) == 0,
             "no thread");
        pthread_join(thread, NULL);
    }
    return unused;
}

/* Each attach is a new stream, on a ring that another thread may just have given up. */
static void *write_attached(void *unused)
{
    for (uint64_t id = 1; disturbing; id++, emitted += 50) {
        wtr_thread *thread = NULL;
        must(wtr_thread_attach(id, "carrier", &thread) == 0, "cannot attach");
        emit_series(0, 50, 60);
        must(wtr_thread_rename(thread, "renamed") == 0 && wtr_thread_detach(thread) == 0,
             "cannot detach");
    }
    return unused;
}

static void trace_in_handler(int signal)
{
    emit_unnumbered(emitted++, (size_t)signal);
}

static void *write_interrupted(void *unused)
{
    for (uint64_t count = 0; disturbing; count++, emitted++)
        emit_unnumbered(count, count % 700);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    return unused;
}

static void *subscribe_repeatedly(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct ledger ledger = {.starts_late = true};
        const wtr_subscriber subscriber = {
            .size = sizeof subscriber, .on_record = ledger_add, .user = &ledger};
        wtr_subscription *subscription = NULL;
        must(wtr_subscribe_with(&subscriber, &subscription) == 0, "cannot subscribe");
        usleep(10000);
        must(wtr_unsubscribe(subscription) == 0, "cannot unsubscribe");
        close_ledger(&ledger); /* a callback that ran on would race with this */
    }
    disturbing--;
    return unused;
}

static void *snap_repeatedly(void *unused)
{
    for (int round = 0; round < ROUNDS; round++, usleep(10000)) {
        must(wtr_configure(round % 2 ? "trigger={none,tpnid{test,sleep,9,5}},sleeptime=0"
                                     : "trigger=none,maximal=test,maxrecord=1m") == 0,
             "cannot configure");
        must(wtr_status(NULL, 0) > 0, "no status");
        const uint64_t before = emitted;
        must(wtr_flush() == 0 && wtr_snap("snap.wtr") == 0, "cannot flush or snap");
        const struct ledger ledger = read_trace("snap.wtr");
        must(ledger.records + ledger.lost + (uint64_t)4 * WRITERS >= before,
             "a snap leaves records unaccounted for");
    }
    disturbing--;
    return unused;
}

static const struct scenario {
    const char *name, *options;
    void *(*write)(void *);
    bool is_lossless;
} scenarios[] = {
    {"lossless", "wait=forever", write_long_lived, true},
    {"lossy", "wait=0", write_long_lived, false},
    {"churn", "wait=forever,memory=128k", write_short_lived, true},
    {"attached", "wait=forever,memory=128k", write_attached, true},
    {"signals", "wait=1ms", write_interrupted, false},
};

static void run(const struct scenario *scenario)
{
    struct ledger live = {0};
    wtr_subscription *subscription = NULL;
    pthread_t threads[WRITERS + 2];
    must(wtr_configure("buffers=1000,ring=4000,output=out.wtr") == 0 &&
             wtr_configure(scenario->options) == 0 &&
             wtr_subscribe(ledger_add, &live, &subscription) == 0,
         "cannot start");
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = trace_in_handler}, NULL);
    disturbing = 2;
    for (size_t i = 0; i < WRITERS + 2; i++)
        must(pthread_create(&threads[i], NULL,
                            i < WRITERS    ? scenario->write
                            : i == WRITERS ? subscribe_repeatedly
                                           : snap_repeatedly,
                            NULL) == 0,
             "no thread");
    for (size_t i = 0; scenario->write == write_interrupted && disturbing; i++, usleep(50))
        pthread_kill(threads[i % WRITERS], SIGUSR1);
    for (size_t i = 0; i < WRITERS + 2; i++)
        pthread_join(threads[i], NULL);

    must(wtr_unsubscribe(subscription) == 0 && wtr_configure("output=/dev/null") == 0,
         "cannot finish");
    close_ledger(&live);
    const struct ledger file = read_trace("out.wtr");
    printf("%" PRIu64 " emitted; the subscriber lost %" PRIu64 " and the file %" PRIu64 "\n",
           emitted, live.lost, file.lost);
    must(live.records > 0 && live.records + live.lost == emitted &&
             file.records + file.lost == emitted,
         "the counts do not add up");
    must(!scenario->is_lossless || live.lost + file.lost + live.cut + file.cut == 0,
         "records were lost");
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            must(mkdtemp(directory) && chdir(directory) == 0, "no scratch directory");
            run(&scenarios[i]);
            return unlink("out.wtr") | unlink("snap.wtr") | rmdir(directory);
        }
    }
    return 2;
}
