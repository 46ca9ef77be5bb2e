/* Finds instruction boundaries by a linear sweep. All shards share a cache of the sweeps. */
#ifndef WTRI_BOUNDARIES_H
#define WTRI_BOUNDARIES_H

#include "cli/tools/check_results.h"
#include "common/util/hash_table.h"

/* The owner initialises the lock; the rest starts as zeros. */
struct wtri_boundaries {
    pthread_mutex_t lock;
    struct wtri_table functions;
    size_t swept; /* the bytes of their code */
};

/* Checks that an instruction starts at this address. Thread-safe. Returns 0 or a negative errno. */
int wtri_boundaries_check(struct wtri_boundaries *boundaries, const wtr_instruction *instruction,
                          enum wtri_outcome *outcome);

void wtri_boundaries_free(struct wtri_boundaries *boundaries);

#endif
