/* How each tracepoint is displayed, and which entries each exit can close, across all inputs. */
#ifndef WTRI_TRACEPOINT_INFO_H
#define WTRI_TRACEPOINT_INFO_H

#include "common/decode/record.h"
#include "common/util/hash_table.h"

/* Shared by all tracepoints that are displayed under one name, such as an entry and its exits. */
struct wtri_display_name {
    uint32_t number;   /* from 1 */
    const char *label; /* like the title, it is valid only as long as the infos */
    const char *title; /* the label, plus the symbol if the label is only a number */
};

/* A set of entry tracepoints that an exit can close. */
struct wtri_match_group {
    size_t open; /* for WTRI_MATCH_NAME: open spans on all tracks; if 0, an exit need not search */
};

enum wtri_match_rule {
    WTRI_MATCH_NAME,   /* same component and name; for OMR, the name's stem, or the Java method */
    WTRI_MATCH_PREFIX, /* for OMR: the longest stem or symbol that the exit begins with */
    WTRI_MATCH_COMPONENT, /* for OMR: the module defines no entry with such a stem */
    WTRI_MATCH_RULES
};

/* What a record means to the span engine, which tests ranges of these. */
enum wtri_record_role {
    WTRI_ROLE_ENTRY,
    WTRI_ROLE_EXIT,
    WTRI_ROLE_EVENT,
    WTRI_ROLE_TASK_SWITCH,
    WTRI_ROLE_TASK_NAME,
    WTRI_ROLE_UNWIND,
    WTRI_ROLE_NOTE, /* on mappings, code and the like; the thread that it names need not run */
    WTRI_ROLE_LOSS,

    /* What the kernel reports about a thread. */
    WTRI_ROLE_SAMPLE,
    WTRI_ROLE_KERNEL_EVENT,
    WTRI_ROLE_SWITCH_STACK, /* a sample that stands for no time: the stack of the next wait */
    WTRI_ROLE_SCHED_SWITCH,
    WTRI_ROLE_OFF_CPU,
    WTRI_ROLE_ON_CPU
};

static inline bool wtri_is_kernel_role(enum wtri_record_role role)
{
    return role >= WTRI_ROLE_SAMPLE;
}

/*
 * There is one for each tracepoint. Where the arguments name the span, as in OpenJ9's method trace,
 * there is a further one for each name, so that listeners need not know of the difference.
 */
struct wtri_tracepoint_info {
    const struct wtri_tracepoint *tracepoint;
    const struct wtri_display_name *display;
    const struct wtri_tracepoint_info *base; /* the tracepoint's own, which is usually this one */
    const char *name;                        /* within the component */
    uint32_t index;                          /* from 0, in order of appearance */
    enum wtri_record_role role;
    bool is_selected;      /* by the `select` of its infos */
    bool is_named_by_args; /* its records have further infos */
    bool has_task;         /* it has a WTR_TASK argument */
    uint8_t task_size;     /* 4 or 8 if that has a fixed offset, and otherwise 0 */
    int32_t task_offset;   /* from the start of the arguments, or if negative from their end */
    void *user;            /* `user_size` bytes for the engine's listener, which start as zeros */

    /* An entry belongs to one group for each rule. An exit tries its non-NULL groups in order. */
    struct wtri_match_group *groups[WTRI_MATCH_RULES];
};

/*
 * It grows with the number of tracepoints and of Java methods, not of records.
 */
struct wtri_tracepoint_infos {
    /* The owner may set these; the rest starts as zeros. */
    size_t user_size;
    const char *select; /* a valid spec */

    struct wtri_table by_tracepoint, display_names, groups;
    const struct wtri_tracepoint_info *recent[512]; /* a direct-mapped cache, by a record's id */
};

/* Returns NULL if out of memory. The tracepoint must outlive the result. */
const struct wtri_tracepoint_info *
wtri_tracepoint_info_get(struct wtri_tracepoint_infos *infos,
                         const struct wtri_tracepoint *tracepoint);

/* Returns the info for the record's method, or else `base`. NULL if out of memory. */
const struct wtri_tracepoint_info *
wtri_tracepoint_info_named(struct wtri_tracepoint_infos *infos,
                           const struct wtri_tracepoint_info *base, const wtr_record *record);

/* Returns the record's info, or NULL if out of memory. */
static inline const struct wtri_tracepoint_info *
wtri_tracepoint_info_of(struct wtri_tracepoint_infos *infos, const wtr_record *record)
{
    const struct wtri_tracepoint_info **const recent =
        &infos->recent[record->id % WTRI_COUNT(infos->recent)];
    if (WTRI_UNLIKELY(!*recent || (*recent)->tracepoint != record->tracepoint))
        *recent = wtri_tracepoint_info_get(infos, record->tracepoint);
    if (WTRI_UNLIKELY(*recent && (*recent)->is_named_by_args))
        return wtri_tracepoint_info_named(infos, *recent, record);
    return *recent;
}

/* A faster wtr_record_task, for a tracepoint that has a task. */
static inline uint64_t wtri_task_of(const struct wtri_tracepoint_info *info,
                                    const wtr_record *record)
{
    const size_t size = record->args_size;
    const size_t offset = (size_t)info->task_offset + (info->task_offset < 0 ? size : 0);
    if (WTRI_UNLIKELY(info->task_size == 0 || offset > size || size - offset < info->task_size))
        return wtr_record_task(record);
    if (info->task_size == 8)
        return wtri_load(record->args + offset, 8);
    const uint64_t id = wtri_load(record->args + offset, 4);
    return id <= INT32_MAX ? id : wtr_record_task(record); /* which knows if it is signed */
}

void wtri_tracepoint_infos_free(struct wtri_tracepoint_infos *infos);

#endif
