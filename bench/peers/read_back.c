#include "peer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The value of "n=" or "n = ", or SIZE_MAX. */
static size_t number_in(const char *line)
{
    for (const char *at = line; (at = strstr(at, " n")); at++) {
        const size_t gap = strspn(at + 2, " =");
        if (gap > 0)
            return strtoull(at + 2 + gap, NULL, 10);
    }
    return SIZE_MAX;
}

void read_back(const struct peer *peer, const char *path, size_t count, bool is_whole)
{
    char line[4200];
    (void)snprintf(line, sizeof line, "%s '%s'", peer->printer, path);
    FILE *const text = popen(line, "re"); /* NOLINT(cert-env33-c) */
    if (!text)
        die(line, "it does not start");
    size_t next = is_whole ? 0 : SIZE_MAX;
    while (fgets(line, sizeof line, text)) {
        const char *const notice = strstr(line, " ? "); /* wraptrace says how many it overwrote */
        if (notice && next == SIZE_MAX) {
            next = strtoull(notice + strlen(" ? "), NULL, 10);
            continue;
        }
        const size_t number = number_in(line);
        if (number == SIZE_MAX || (next != SIZE_MAX && number != next))
            die(peer->name, "a record is missing or out of order");
        next = number + 1;
    }
    if (pclose(text) != 0 || next != count)
        die(peer->name, "its output does not end with the last record");
}
