/* Definition files. What is accepted must give a message file that reads back whole. */
#include "fuzz/fuzz.h"

#include "common/decode/stem.h"
#include "gen/tdf.h"
#include "omr/dat.h"

#include <unistd.h>

static void ignore(const struct wtri_tdf *tdf, unsigned line, bool is_error, const char *message)
{
    (void)tdf, (void)line, (void)is_error;
    MUST(*message);
}

static void generate(const struct wtri_tdf *tdf)
{
    struct wtri_text size = {0};
    wtri_tdf_write_messages(tdf, &size);
    const size_t capacity = size.size + sizeof "5.1\n";
    struct wtri_text out = {malloc(capacity), 0, capacity};
    MUST(out.bytes);
    wtri_text_string(&out, "5.1\n");
    wtri_tdf_write_messages(tdf, &out);
    const struct memory_file dat = memory_file_of(out.bytes, out.size);
    wtri_tdf_write_header(tdf, &out);
    wtri_tdf_write_source(tdf, &out);
    free(out.bytes);

    struct wtri_messages messages = {0};
    struct wtri_notices notices = {0};
    MUST(wtri_messages_load(&messages, dat.path, NULL, &notices) && notices.damage == 0 &&
         wtri_messages_count(&messages) == wtri_tdf_count(tdf));
    for (size_t i = 0; i < wtri_tdf_count(tdf); i++)
        MUST(strcmp(wtri_messages_at(&messages, i)->text, wtri_tdf_template(wtri_tdf_at(tdf, i))) ==
             0);
    for (size_t i = 1; i < wtri_tdf_count(tdf); i++) {
        const char *const entry = wtri_tdf_at(tdf, i - 1)->symbol;
        const char *const exit = wtri_tdf_at(tdf, i)->symbol;
        const size_t stem = wtri_longer_stem(exit, entry, 0);
        MUST(wtri_exit_stem(exit) <= strlen(exit) && stem <= strlen(entry) &&
             strncmp(entry, exit, stem) == 0);
    }
    wtri_messages_free(&messages);
    close(dat.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct memory_file file = memory_file_of(data, size);
    struct wtri_tdf tdf;
    wtri_tdf_read(&tdf, file.path, ignore);
    if (tdf.errors == 0)
        generate(&tdf);
    wtri_tdf_free(&tdf);
    close(file.fd);
    return 0;
}
