#include "common/decode/stem.h"

#include <string.h>
#include <strings.h>

static const char *find_last(const char *name, const char *word)
{
    const char *last = NULL;
    for (; *name; name++)
        if (strncasecmp(name, word, strlen(word)) == 0)
            last = name;
    return last;
}

size_t wtri_entry_stem(const char *entry)
{
    const char *const underscore = strrchr(entry, '_');
    const char *const last_word = underscore ? underscore + 1 : entry;
    const char *end = find_last(last_word, "enter");
    if (find_last(last_word, "entry") || !end)
        end = find_last(entry, "entry");
    return end ? (size_t)(end - entry) : underscore ? (size_t)(last_word - entry) : strlen(entry);
}

size_t wtri_exit_stem(const char *exit)
{
    const char *const end = find_last(exit, "exit");
    return end ? (size_t)(end - exit) : 0;
}

size_t wtri_longer_stem(const char *exit, const char *entry, size_t longest)
{
    if (strncmp(exit, entry, longest + 1) != 0)
        return longest;
    const size_t stem =
        strncmp(exit, entry, strlen(entry)) == 0 ? strlen(entry) : wtri_entry_stem(entry);
    return stem > longest && strncmp(exit, entry, stem) == 0 ? stem : longest;
}
