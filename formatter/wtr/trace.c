#include "wtr/trace.h"

#include "wtr/open.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* How far into a file with a damaged header its first intact block is looked for. */
enum {
    RECOVERY_SIZE = 1 << 20
};

/*
 * Loads the catalog by following its blocks' links back from the last checkpoint. Returns 1, 0 if
 * the chain is broken, or a negative errno.
 */
static int follow_catalog_chain(struct wtri_trace *trace, struct wtri_scanner scanner)
{
    struct wtri_checkpoint checkpoint = {0};
    struct wtri_block block = {0};
    uint64_t offset = 0;
    int result;
    while ((result = wtri_scan(&scanner, &block, &offset)) > 0 &&
           block.kind != WTRI_BLOCK_CATALOG) {
        if (block.kind != WTRI_BLOCK_CHECKPOINT && block.kind != WTRI_BLOCK_END)
            continue;
        if (!wtri_checkpoint_decode(block.body, &checkpoint))
            return 0;
        break;
    }
    uint64_t local = offset;
    wtri_source_locate(trace->source, &local);
    const uint64_t base = offset - local;
    offset = block.kind == WTRI_BLOCK_CATALOG ? local : checkpoint.catalog_offset;
    while (result > 0 && offset != 0) {
        uint64_t previous;
        if ((result = wtri_scan_at(&scanner, base + offset, &block)) <= 0)
            break;
        if (block.kind != WTRI_BLOCK_CATALOG)
            return 0;
        const int error = wtri_merge_add_catalog(trace, block.body, &previous);
        if (error || previous >= offset)
            return error == -EBADMSG ? 0 : error;
        offset = previous;
    }
    return result;
}

static int load_catalog(struct wtri_trace *trace)
{
    struct wtri_scanner scanner = trace->scanner;
    scanner.backward = true;
    scanner.offset = trace->source->size;
    int result = follow_catalog_chain(trace, scanner);
    if (result != 0)
        return result < 0 ? result : 0;
    scanner.backward = false;
    scanner.offset = scanner.first;
    struct wtri_block block = {0};
    for (uint64_t offset = 0; (result = wtri_scan(&scanner, &block, &offset)) > 0;)
        if (block.kind == WTRI_BLOCK_CATALOG &&
            (result = wtri_merge_add_block(trace, &block, offset)) != 0)
            break;
    return result;
}

/*
 * The backward scan has passed every block with a newer record, so the forward scan can start where
 * it stopped.
 */
static int turn(struct wtri_input *input)
{
    struct wtri_trace *const trace = (struct wtri_trace *)input;
    const struct wtri_timeline old = trace->merge.timeline;
    wtri_merge_free(&trace->merge);
    trace->merge = (struct wtri_merge){.timeline = {.origin = old.origin, .latest = old.latest}};
    trace->scanner.backward = false;
    trace->skip_upto = trace->latest;
    trace->source->produce = trace->produce;
    return 0;
}

static const struct wtri_catalog *catalog(struct wtri_input *input)
{
    return &((const struct wtri_trace *)input)->catalog;
}

static double progress(const struct wtri_input *input)
{
    const struct wtri_scanner *const scanner = &((const struct wtri_trace *)input)->scanner;
    const double before = (double)scanner->offset / (double)wtri_max(scanner->source->size, 1);
    return scanner->backward ? 1 - before : before;
}

static void close_trace(struct wtri_input *input)
{
    struct wtri_trace *const trace = (struct wtri_trace *)input;
    wtri_merge_free(&trace->merge);
    wtri_catalog_free(&trace->catalog, &wtri_libc_allocator);
    free(trace);
}

/*
 * Looks for the first intact block after a damaged header. Blocks repeat all that is needed of the
 * header, so the trace can still be read.
 */
static int recover_without_header(struct wtri_trace *trace, bool has_magic)
{
    struct wtri_source *const source = trace->source;
    struct wtri_block block;
    int result = 0;
    uint64_t offset = 0;
    for (; result == 0 && offset < RECOVERY_SIZE &&
           wtri_source_need(source, offset + WTRI_FRAME_SIZE) > 0;
         offset += result == 0)
        result = wtri_scan_at(&trace->scanner, offset, &block);
    if (source->error)
        return source->error;
    if (result <= 0 && !has_magic)
        return wtri_source_fail(source, -EBADMSG, "not a trace, ring file or core file");
    trace->scanner.first = result > 0 ? offset : wtri_min(source->size, WTRI_HEADER_SIZE);
    wtri_source_notice(source, WTR_DAMAGE, "damaged header at offset 0: %" PRIu64 " bytes skipped",
                       trace->scanner.first);
    return 0;
}

static int read_header(struct wtri_trace *trace)
{
    struct wtri_header header = {0};
    const int error = wtri_source_header(trace->source, &header);
    if (error == -ENOTSUP)
        return wtri_source_fail(trace->source, error,
                                "trace format version %" PRIu32
                                " needs a newer wraptrace; this one reads up to version %d",
                                header.version, WTRI_FORMAT_VERSION);
    if (error == -ENOMSG || error == -EBADMSG)
        return recover_without_header(trace, error == -EBADMSG);
    trace->scanner.first = WTRI_HEADER_SIZE;
    trace->input.origin.header = header;
    trace->scanner.trace = header.trace;
    trace->scanner.knows_trace = trace->has_header = true;
    if (header.earlier > 0)
        wtri_source_notice(
            trace->source, WTR_NOTE,
            "%" PRIu64
            " earlier records are in older generations, or were dropped for the size limit",
            header.earlier);
    return error;
}

struct found {
    struct wtri_checkpoint checkpoint;
    uint64_t start, end; /* of its block; 0 if there is none */
};

static struct found find_checkpoint(struct wtri_scanner scanner, uint64_t from, uint64_t below)
{
    struct found found = {0};
    struct wtri_block block;
    scanner.backward = false;
    scanner.offset = from;
    for (uint64_t offset; wtri_scan(&scanner, &block, &offset) > 0 && offset < below;)
        if (block.kind == WTRI_BLOCK_CHECKPOINT &&
            wtri_checkpoint_decode(block.body, &found.checkpoint))
            return (struct found){found.checkpoint, offset, scanner.offset};
    return found;
}

/*
 * Bisects the file by a checkpoint field that never decreases. With `below`, finds the last
 * checkpoint in which it is below `bound`; otherwise the first in which it is not.
 */
static struct found bisect(const struct wtri_trace *trace, size_t field, uint64_t bound, bool below)
{
    struct found best = {0};
    for (uint64_t low = trace->scanner.first, high = trace->source->size; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        const struct found found = find_checkpoint(trace->scanner, middle, high);
        const bool is_below = wtri_load((const uint8_t *)&found.checkpoint + field, 8) < bound;
        if (found.end != 0 && is_below == below)
            best = found;
        if (found.end != 0 && is_below)
            low = found.end;
        else
            high = middle;
    }
    return best;
}

#define FIELD(name) offsetof(struct wtri_checkpoint, name)

/*
 * Starts two checkpoints before `since`, because the slice's first record may have begun just
 * before the nearer one.
 */
static int start_forward(struct wtri_trace *trace, int64_t since)
{
    if (since <= 0 || trace->source->produce)
        return 0;
    const struct found last = bisect(trace, FIELD(sync.wall), (uint64_t)since, true);
    const struct found start = bisect(trace, FIELD(sync.ticks), last.checkpoint.sync.ticks, true);
    if (start.end == 0 || start.checkpoint.high > last.checkpoint.sync.ticks)
        return 0;
    trace->scanner.offset = start.start;
    trace->merge.counts_are_known = false;
    return load_catalog(trace);
}

static int start_backward(struct wtri_trace *trace, int64_t until)
{
    struct wtri_source *const source = trace->source;
    /* A pipe is read to its end first, unless it is being followed. */
    const int error = source->follow ? 0 : wtri_source_need(source, UINT64_MAX);
    if (error < 0)
        return error;
    trace->produce = source->produce;
    source->produce = NULL;
    trace->scanner.backward = trace->merge.min_heap.reversed = trace->merge.timeline.backward =
        true;
    trace->scanner.offset = source->size;
    trace->merge.limit = UINT64_MAX;
    if (until >= 0 && until < INT64_MAX) {
        const struct found later = bisect(trace, FIELD(sync.wall), (uint64_t)until + 1, false);
        const struct found end =
            bisect(trace, FIELD(watermark), later.checkpoint.sync.ticks, false);
        if (later.end != 0 && end.end != 0) {
            trace->scanner.offset = end.end;
            trace->merge.blocks = 1; /* the first block scanned is not the file's last */
        }
    }
    return load_catalog(trace);
}

static int seek(struct wtri_input *input, bool backward, const struct wtri_slice *slice)
{
    struct wtri_trace *const trace = (struct wtri_trace *)input;
    const struct wtri_header *const header = &input->origin.header;
    if (trace->scanner.backward)
        trace->source->produce = trace->produce;
    wtri_merge_free(&trace->merge);
    trace->merge = (struct wtri_merge){.timeline.origin = header->origin,
                                       .records = header->earlier,
                                       .counts_are_known = trace->has_header};
    trace->scanner.backward = trace->latest.is_set = false;
    trace->scanner.offset = trace->scanner.first;
    trace->scanner.wasted = 0;
    trace->slice = slice;
    trace->source->notices->muted++;
    const int error = backward ? start_backward(trace, slice ? slice->until : INT64_MAX)
                               : start_forward(trace, slice ? slice->since : INT64_MIN);
    trace->source->notices->muted--;
    return error || !backward ? error : wtri_merge_add_unwritten(trace);
}

int wtri_trace_open(struct wtri_source *source, bool backward, struct wtri_input **out)
{
    static const struct wtri_input_ops ops = {wtri_merge_next, seek,     turn,
                                              catalog,         progress, close_trace};
    struct wtri_trace *const trace = calloc(1, sizeof *trace);
    if (!trace)
        return wtri_source_errno(source, -ENOMEM);
    trace->input = (struct wtri_input){&ops, {.timeline = &trace->merge.timeline}};
    trace->source = trace->scanner.source = source;
    int error = read_header(trace);
    if (error || (error = seek(&trace->input, backward, NULL)))
        close_trace(&trace->input);
    else
        *out = &trace->input;
    return error;
}

int wtri_trace_reopen(struct wtri_source *source, bool backward, struct wtri_input **out)
{
    const int error = wtri_trace_open(source, backward, out);
    if (!error && source->released > 0)
        ((struct wtri_trace *)*out)->scanner.offset = source->released;
    return error;
}

void wtri_trace_read_once(struct wtri_input *input)
{
    if (input->ops->close == close_trace)
        ((struct wtri_trace *)input)->is_read_once = true;
}
