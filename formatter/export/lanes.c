#include "export/lanes.h"

#include "output/span_text.h"

#include <inttypes.h>
#include <stdlib.h>

/* In a process's `user`, above its id. */
#define HAS_MAIN_THREAD (UINT64_C(1) << 32)

/* Returns the real id if viewers accept it and it is still free, and otherwise a synthetic one. */
static uint32_t claim_id(struct wtri_lanes *lanes, uint64_t real)
{
    const uint8_t bit = (uint8_t)(1U << real % 8);
    if (real == 0 || real >= WTRI_REAL_IDS || lanes->taken_ids[real / 8] & bit)
        return WTRI_REAL_IDS + lanes->synthetic_ids++ % (INT32_MAX - WTRI_REAL_IDS);
    lanes->taken_ids[real / 8] |= bit;
    return (uint32_t)real;
}

/* Viewers take the thread that has the id of its process for the main one. */
static uint32_t claim_tid(struct wtri_lanes *lanes, struct wtri_traced_process *process,
                          uint64_t real)
{
    if (real == 0 || real != process->pid || process->user.number & HAS_MAIN_THREAD)
        return claim_id(lanes, real);
    process->user.number |= HAS_MAIN_THREAD;
    return (uint32_t)process->user.number;
}

static void describe_process(struct wtri_lanes *lanes, struct wtri_traced_process *process,
                             int64_t time)
{
    char name[WTRI_LANE_NAME_SIZE];
    struct wtri_text text = {name, 0, sizeof name};
    const uint32_t pid = claim_id(lanes, process->pid);
    process->user.number = pid;
    wtri_text_string(&text, *process->name ? process->name : "process");
    if (pid != process->pid)
        wtri_text_printf(&text, " (pid %" PRIu32 ")", process->pid);
    wtri_text_end(&text);
    wtri_viewer_write(lanes->output, &(struct wtri_viewer_event){
                                         WTRI_VIEWER_PROCESS, time, {pid, 0}, .name = name});
}

void wtri_lane_name(const struct wtri_track *track, struct wtri_text *out)
{
    const struct wtri_lane *const lane = track->user.pointer;
    const bool has_name = track->name && *track->name;
    wtri_text_string(out, has_name ? track->name : "");
    if (track->is_task) {
        wtri_text_string(out, has_name ? " (" : "");
        wtri_put_task(out, track->id);
        wtri_text_string(out, has_name ? ")" : "");
    } else {
        wtri_text_string(out, has_name ? "" : track->id ? "thread" : "any thread");
        if (track->thread->tid && lane->ids.tid != track->thread->tid)
            wtri_text_printf(out, " (tid %" PRIu64 ")", track->thread->tid);
    }
    wtri_text_end(out);
}

static void describe(struct wtri_lanes *lanes, const struct wtri_track *track, int64_t time)
{
    struct wtri_lane *const lane = track->user.pointer;
    char name[WTRI_LANE_NAME_SIZE];
    wtri_lane_name(track, &(struct wtri_text){name, 0, sizeof name});
    lane->is_described = true;
    lane->is_named_task = track->is_task && track->name;
    wtri_viewer_write(lanes->output, &(struct wtri_viewer_event){
                                         track->is_task ? WTRI_VIEWER_TASK : WTRI_VIEWER_THREAD,
                                         time, lane->ids, .name = name});
}

static struct wtri_lane *share(struct wtri_track *track, struct wtri_lane *lane)
{
    lane->references++;
    return track->user.pointer = lane;
}

static struct wtri_lane *add(struct wtri_lanes *lanes, struct wtri_track *track, int64_t time)
{
    struct wtri_traced_thread *const thread = track->thread;
    struct wtri_lane *const lane = malloc(sizeof *lane);
    if (!lane)
        return NULL;
    if (!track->process->user.number)
        describe_process(lanes, track->process, time);
    *lane = (struct wtri_lane){.ids = {(uint32_t)track->process->user.number,
                                       claim_tid(lanes, track->process, thread ? thread->tid : 0)},
                               .time = INT64_MIN};
    if (thread && !thread->user.pointer)
        thread->user.pointer = lane;
    share(track, lane);
    if (thread)
        describe(lanes, track, time);
    return lane;
}

struct wtri_lane *wtri_lane_of_track(struct wtri_lanes *lanes, struct wtri_track *track,
                                     int64_t time)
{
    struct wtri_lane *lane = track->user.pointer;
    if (lane && lane->owner && lane->owner != track) {
        wtri_lane_release(track);
        lane = NULL;
    }
    struct wtri_lane *const shared = track->thread ? track->thread->user.pointer : NULL;
    if (!lane && shared && !shared->owner) {
        lane = share(track, shared);
        describe(lanes, track, time);
    }
    if (lane || (lane = add(lanes, track, time)))
        lane->owner = track;
    return lane;
}

struct wtri_lane *wtri_lane_of_thread(struct wtri_lanes *lanes, struct wtri_track *stream,
                                      int64_t time)
{
    struct wtri_lane *const shared = stream->thread->user.pointer;
    return stream->user.pointer ? stream->user.pointer
           : shared             ? share(stream, shared)
                                : add(lanes, stream, time);
}

void wtri_lane_show(struct wtri_lanes *lanes, const struct wtri_track *track, int64_t time)
{
    if (!((const struct wtri_lane *)track->user.pointer)->is_described)
        describe(lanes, track, time);
}

/* A new name for an idle task means that its id is used again, so it gets a new lane. */
void wtri_lane_rename(struct wtri_lanes *lanes, struct wtri_track *track, int64_t time)
{
    const struct wtri_lane *const lane = track->user.pointer;
    if (lane->is_named_task && !track->innermost)
        wtri_lane_release(track);
    else if (lane->is_described && (!lane->owner || lane->owner == track))
        describe(lanes, track, time);
}

void wtri_lane_release(struct wtri_track *track)
{
    struct wtri_lane *const lane = track->user.pointer;
    track->user.pointer = NULL;
    if (lane->owner == track)
        lane->owner = NULL;
    if (--lane->references > 0)
        return;
    if (track->thread && track->thread->user.pointer == lane)
        track->thread->user.pointer = NULL;
    free(lane);
}
