/*
 * Reads traces backward, and prints the newest record of one tracepoint.
 *
 *     latest NAME INPUT...
 */
#include <stdio.h>
#include <string.h>
#include <wraptrace/reader.h>

int main(int argc, char **argv)
{
    if (argc < 3) {
        (void)fprintf(stderr, "usage: latest NAME INPUT...\n");
        return 2;
    }
    const wtr_reader_options options = {.size = sizeof options, .order = WTR_NEWEST_FIRST};
    wtr_reader *reader = NULL;
    const wtr_record *record = NULL;
    int result =
        wtr_reader_open((const char *const *)argv + 2, (size_t)argc - 2, &options, &reader);
    while (reader && (result = wtr_reader_next(reader, &record)) > 0) {
        if (strcmp(wtr_record_name(record), argv[1]) == 0) {
            char text[256];
            wtr_record_text(record, text, sizeof text);
            printf("%s: %s\n", wtr_record_thread(record), text);
            break;
        }
    }
    if (result < 0)
        (void)fprintf(stderr, "latest: %s\n", wtr_reader_error_message());
    wtr_reader_close(reader);
    return result > 0 ? 0 : 1;
}
