/*
 * actor WORD...: begins and ends spans as it is told, by its arguments and then by each word of its
 * input. It prints "start" and "ready" around the arguments, as support/service.h expects.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>
#include <wraptrace/embed.h>
#include <wraptrace/wraptrace.h>

static void say(const char *word)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%s %lld\n", word, now.tv_sec * 1000000000LL + now.tv_nsec);
    (void)fflush(stdout);
}

static pthread_t start(void *(*run)(void *), const char *text)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, text ? strdup(text) : NULL) != 0)
        abort();
    return thread;
}

static void serve(long count)
{
    for (long i = 0; i < count; i++) {
        WTR_SCOPE(app, request, "id=%ld", i);
        if (i % 4 == 0) {
            WTR_SCOPE(app, query, "");
        }
    }
}

static void *serve_forever(void *unused)
{
    for (;;)
        serve(1000);
    return unused;
}

static void *serve_briefly(void *unused)
{
    serve(10);
    return unused;
}

/* Its text names the thread too. */
static void *hang(void *text)
{
    prctl(PR_SET_NAME, text);
    WTR_SCOPE(app, hang, "%s", (const char *)text);
    for (;;)
        pause();
    return NULL;
}

/* One span of each of as many kinds. */
static void vary(long count)
{
    for (long i = 0; i < 2 * count; i++) {
        char name[32];
        wtr_tracepoint *tracepoint;
        (void)snprintf(name, sizeof name, "kind%ld", i / 2);
        if (wtr_tracepoint_register(
                &(wtr_definition){sizeof(wtr_definition), "many", name, "",
                                  .kind = i % 2 ? WTR_KIND_EXIT : WTR_KIND_ENTRY},
                &tracepoint) != 0)
            abort();
        wtr_emit(NULL, tracepoint);
    }
}

static void load_code(void)
{
    wtr_code *code;
    if (wtr_code_register("jit", 0, &code) != 0)
        abort();
    wtr_code_load(code, 0x1000, 1, "compiled", "\x90");
}

static atomic_bool is_released;

static void *hold(void *unused)
{
    WTR_SCOPE(app, held, "");
    while (!is_released)
        usleep(1000);
    return unused;
}

static void obey(const char *word)
{
    static pthread_t holder;
    const char *const value = strchr(word, '=') ? strchr(word, '=') + 1 : "";
    const long number = strtol(value, NULL, 10);
    if (strncmp(word, "serve=", 6) == 0) {
        serve(number);
    } else if (strncmp(word, "hang=", 5) == 0) {
        start(hang, value);
    } else if (strncmp(word, "churn=", 6) == 0) {
        for (long i = 0; i < number; i++)
            pthread_join(start(serve_briefly, NULL), NULL);
    } else if (strncmp(word, "enter=", 6) == 0) {
        WTR_ENTRY(app, job, "name=%s", value);
    } else if (strcmp(word, "leave") == 0) {
        WTR_EXIT(app, job, "");
    } else if (strncmp(word, "begin=", 6) == 0) {
        WTR_ENTRY(app, task, "id=%ld" WTR_TASK, number);
    } else if (strncmp(word, "end=", 4) == 0) {
        WTR_EXIT(app, task, "id=%ld" WTR_TASK, number);
    } else if (strcmp(word, "hold") == 0) {
        holder = start(hold, NULL);
    } else if (strcmp(word, "release") == 0) {
        is_released = 1;
        pthread_join(holder, NULL);
    } else if (strncmp(word, "vary=", 5) == 0) {
        vary(number);
    } else if (strcmp(word, "code") == 0) {
        load_code();
    } else if (strcmp(word, "flood") == 0) {
        start(serve_forever, NULL);
    } else if (strcmp(word, "answer") == 0) {
        close(creat("answer", 0600));
    } else if (strcmp(word, "exit") == 0) {
        exit(0);
    } else if (strcmp(word, "startup") == 0) {
        wtr_startup(&(wtr_config){.size = sizeof(wtr_config)});
    } else if (strcmp(word, "shutdown") == 0) {
        wtr_shutdown();
    } else if (strncmp(word, "exec=", 5) == 0) {
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execlp("actor", "actor", value, NULL);
        abort();
    } else {
        abort();
    }
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    say("start");
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    say("ready");
    for (char word[256]; scanf("%255s", word) == 1;)
        obey(word);
    return 0;
}
