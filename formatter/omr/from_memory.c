/* Implements <wraptrace/omr.h>, which decodes buffers from memory, one at a time. */
#include "common/util/hash_table.h"
#include "input/options.h"
#include "omr/decoder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <wraptrace/omr.h>

struct thread {
    struct wtri_thread described;
    char *long_name;
    struct wtri_omr_carry carry;
    uint64_t written; /* of its latest buffer */
    bool has_ended;   /* a new thread may then reuse its id */
};

struct wtr_omr {
    struct wtri_notices notices;
    struct wtri_source source; /* only a name for messages */
    struct wtri_omr_header header;
    struct wtri_omr_rate rate;
    struct wtri_omr_decoder decoder;
    struct wtri_table threads; /* by id */
    uint64_t streams;

    struct wtri_omr_run run; /* of the buffer fed last */
    const struct wtri_thread *thread;
    uint8_t room[WTRI_OMR_CARRY_MAX + WTRI_OMR_GROWTH_MAX];
};

static const struct wtri_allocator *const heap = &wtri_libc_allocator;

int wtr_omr_open(const void *metadata, size_t size, const wtr_reader_options *options,
                 wtr_omr **out)
{
    static char name[] = "OMR trace";
    struct wtri_omr_header header;
    wtr_reader_options settings;
    if (!metadata || !out)
        return wtri_source_fail(NULL, -EINVAL, "the metadata or the result is NULL");
    const int error = wtri_reader_options_copy(options, &settings);
    if (error)
        return error;
    const char *const refusal = wtri_omr_header_begin(metadata, size, &header);
    if (refusal || header.size > size)
        return wtri_source_fail(NULL, -EBADMSG, "the metadata: %s",
                                refusal ? refusal : "it is cut short");
    wtri_omr_header_finish(metadata, &header);
    wtr_omr *const omr = calloc(1, sizeof *omr);
    if (!omr)
        return wtri_source_errno(NULL, -ENOMEM);
    omr->notices = (struct wtri_notices){.fn = settings.on_notice, .user = settings.user};
    omr->source = (struct wtri_source){.name = name, .notices = &omr->notices};
    omr->header = header;
    omr->decoder.header = &omr->header;
    omr->decoder.source = &omr->source;
    if (!wtri_messages_load(&omr->decoder.messages, settings.dat, NULL, &omr->notices)) {
        wtr_omr_close(omr);
        return wtri_source_errno(NULL, -ENOMEM);
    }
    *out = omr;
    return 0;
}

int wtr_omr_feed(wtr_omr *omr, const void *buffer, size_t size)
{
    struct wtri_omr_buffer fields;
    omr->run.items.size = 0;
    if (!buffer || size < omr->header.buffer_size)
        return wtri_source_fail(NULL, -EINVAL,
                                "a buffer must have the %u bytes that the metadata gives",
                                omr->header.buffer_size);
    if (!wtri_omr_buffer_decode(&omr->header, buffer, size, &fields))
        return wtri_source_fail(NULL, -EBADMSG, "the buffer's header is damaged");
    wtri_omr_rate_update(&omr->rate, &omr->header, &fields);
    struct thread *const thread =
        wtri_table_find_or_add(&omr->threads, &fields.thread, sizeof fields.thread, sizeof *thread);
    if (!thread || !wtri_omr_name_thread(&thread->described, &thread->long_name, &fields))
        return wtri_source_errno(NULL, -ENOMEM);
    const bool is_known = thread->described.stream != 0;
    const bool follows_gap = is_known && wtri_omr_is_gap(thread->written, fields.started);
    if (!is_known || thread->has_ended)
        thread->described.stream = ++omr->streams;
    thread->carry.is_set &= !follows_gap;
    thread->written = fields.written;
    omr->thread = &thread->described;
    thread->has_ended = wtri_omr_ends_thread(&fields, buffer);
    const bool has_memory =
        wtri_omr_run_streamed(&omr->run, &omr->header, &fields, buffer, &thread->carry, NULL) &&
        wtri_omr_carry_keep(&thread->carry, &fields, buffer);
    if (thread->has_ended || !has_memory) {
        wtri_buffer_free(&thread->carry.bytes, heap);
        thread->carry.is_set = false;
    }
    if (!has_memory)
        return wtri_source_errno(NULL, -ENOMEM);
    if (omr->run.start == WTRI_OMR_START_DAMAGED)
        return wtri_source_fail(NULL, -EBADMSG, "a record is damaged: %u bytes skipped",
                                omr->run.unread);
    if (follows_gap && omr->run.start != WTRI_OMR_START_FRESH)
        return wtri_source_fail(NULL, -EBADMSG,
                                "buffers of thread 0x%" PRIx64 " are missing before this one",
                                fields.thread);
    return 0;
}

int wtr_omr_walk(wtr_omr *omr, wtr_order order, wtr_omr_fn fn, void *user)
{
    const size_t count = wtri_omr_run_count(&omr->run);
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++) {
        const struct wtri_omr_item *const item =
            wtri_omr_run_item(&omr->run, order == WTR_NEWEST_FIRST ? i : count - 1 - i);
        const struct wtri_omr_record omr_record =
            wtri_omr_run_record(&omr->run, item, omr->header.is_swapped);
        uint8_t *room = omr->room;
        wtr_record record;
        if (!wtri_omr_decode(&omr->decoder, &omr_record, &room, &record))
            return wtri_source_errno(NULL, -ENOMEM);
        record.thread = omr->thread;
        record.ticks = item->ticks;
        record.time = wtri_omr_time(&omr->header, &omr->rate, item->ticks);
        result = fn(wtr_record_component(&record), wtr_record_number(&record), omr_record.args,
                    omr_record.args_size, &record, user);
    }
    return result;
}

void wtr_omr_close(wtr_omr *omr)
{
    if (!omr)
        return;
    for (struct thread *thread = wtri_table_first(&omr->threads); thread;
         thread = wtri_table_next(thread)) {
        wtri_buffer_free(&thread->carry.bytes, heap);
        free(thread->long_name);
    }
    wtri_table_free(&omr->threads);
    wtri_omr_run_free(&omr->run);
    wtri_omr_decoder_free(&omr->decoder);
    free(omr);
}
