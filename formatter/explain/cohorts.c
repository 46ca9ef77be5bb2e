#include "explain/cohorts.h"

#include <math.h>
#include <stdlib.h>

#define WORST_SHARE 0.8 /* of the extra time */

/* How much of [from, from + size) lies in [low, high). */
static double intersection(double from, double size, double low, double high)
{
    return fmax(0, fmin(from + size, high) - fmax(from, low));
}

/* Adds a member for each instance. A cohort's border may cut through the weight of one. */
static bool add_members(struct wtri_cohorts *cohorts, const struct wtri_reservoir *reservoir,
                        double slow_count, bool has_others)
{
    const size_t count = reservoir->kept;
    struct wtri_weighted *const sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    wtri_reservoir_list(reservoir, sorted);
    const double others = has_others ? (double)reservoir->count - slow_count : 0;
    const double end = slow_count + others;
    const double quarter = floor(others / 4);
    double rank = 0;
    for (size_t i = 0; i < count && rank < end; i++) {
        const double weight = sorted[i].weight;
        cohorts->members[cohorts->member_count++] = (struct wtri_member){
            sorted[i].instance,
            .weights = {[WTRI_SLOW] = intersection(rank, weight, 0, slow_count),
                        [WTRI_OTHERS] = intersection(rank, weight, slow_count, end),
                        [WTRI_TYPICAL] =
                            intersection(rank, weight, slow_count + quarter, end - quarter)}};
        rank += weight;
    }
    free(sorted);
    return true;
}

/* The cohort's members must be in the order of their durations. */
static void measure(struct wtri_cohorts *cohorts, enum wtri_cohort_id id)
{
    struct wtri_cohort *const cohort = &cohorts->of[id];
    double total = 0;
    double squares = 0;
    for (size_t i = 0; i < cohorts->member_count; i++) {
        const double weight = cohorts->members[i].weights[id];
        cohort->count += weight;
        total += weight * (double)cohorts->members[i].instance->duration;
        squares += weight * weight;
    }
    if (cohort->count == 0)
        return;
    cohort->mean = total / cohort->count;
    cohort->observations = cohort->count * cohort->count / squares; /* Kish's effective size */
    double rank = 0;
    double variance = 0;
    for (size_t i = 0; i < cohorts->member_count; i++) {
        const double weight = cohorts->members[i].weights[id];
        const double duration = (double)cohorts->members[i].instance->duration;
        cohort->median = rank < cohort->count / 2 ? duration : cohort->median;
        rank += weight;
        variance += weight / cohort->count * (duration - cohort->mean) * (duration - cohort->mean);
    }
    cohort->deviation = sqrt(variance);
}

static void share_out_extra_time(struct wtri_cohorts *cohorts)
{
    struct wtri_member *const end = cohorts->members + cohorts->member_count;
    double total = 0;
    for (struct wtri_member *member = cohorts->members; member < end; member++) {
        const double duration = (double)member->instance->duration;
        member->extra =
            member->weights[WTRI_SLOW] * fmax(0, duration - cohorts->of[WTRI_TYPICAL].mean);
        total += member->extra;
        if (member->weights[WTRI_TYPICAL] > 0) {
            cohorts->quartiles[0] = duration;
            cohorts->quartiles[1] = fmax(cohorts->quartiles[1], duration);
        }
    }
    double so_far = 0;
    for (struct wtri_member *member = cohorts->members; total > 0 && member < end; member++) {
        member->extra /= total;
        member->weights[WTRI_WORST] = so_far < WORST_SHARE ? member->weights[WTRI_SLOW] : 0;
        so_far += member->extra;
    }
}

static int compare_starts(const void *first, const void *second)
{
    const struct wtri_instance *const a = ((const struct wtri_member *)first)->instance;
    const struct wtri_instance *const b = ((const struct wtri_member *)second)->instance;
    return (a->number > b->number) - (a->number < b->number);
}

/* Counts the most members that do not overlap each other. They must be oldest first. */
static void count_episodes(struct wtri_cohorts *cohorts, enum wtri_cohort_id id)
{
    double episodes = 0;
    int64_t free_from = INT64_MIN;
    for (size_t i = 0; i < cohorts->member_count; i++) {
        const struct wtri_instance *const instance = cohorts->members[i].instance;
        const int64_t end = (int64_t)((uint64_t)instance->start + instance->duration);
        if (cohorts->members[i].weights[id] == 0)
            continue;
        episodes += instance->start >= free_from;
        if (instance->start >= free_from || end < free_from)
            free_from = end;
    }
    cohorts->of[id].episodes = fmin(episodes, cohorts->of[id].observations);
}

bool wtri_cohorts_form(struct wtri_cohorts *cohorts, const struct wtri_reservoir *picked,
                       uint64_t slow_count, const struct wtri_reservoir *unpicked)
{
    const size_t most = picked->kept + (unpicked ? unpicked->kept : 0);
    *cohorts = (struct wtri_cohorts){.members = calloc(most + 1, sizeof *cohorts->members)};
    if (!cohorts->members || !add_members(cohorts, picked, (double)slow_count, !unpicked) ||
        (unpicked && !add_members(cohorts, unpicked, 0, true)))
        return false;
    measure(cohorts, WTRI_SLOW);
    measure(cohorts, WTRI_OTHERS);
    measure(cohorts, WTRI_TYPICAL);
    share_out_extra_time(cohorts);
    measure(cohorts, WTRI_WORST);
    qsort(cohorts->members, cohorts->member_count, sizeof *cohorts->members, compare_starts);
    count_episodes(cohorts, WTRI_SLOW);
    count_episodes(cohorts, WTRI_WORST);
    return true;
}

double wtri_divergence(double share, double expected)
{
    const double bounded = fmin(fmax(expected, 1e-12), 1 - 1e-12);
    return (share > 0 ? share * log(share / bounded) : 0) +
           (share < 1 ? (1 - share) * log((1 - share) / (1 - bounded)) : 0);
}

bool wtri_stands_out(double share, double usual, double least_gap)
{
    return share - usual >= least_gap && (share >= 1.5 * usual || 1 - share <= (1 - usual) / 4);
}
