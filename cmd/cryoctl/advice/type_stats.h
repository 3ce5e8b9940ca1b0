/* From many jobs' needs to advice for each application and job type. */
#ifndef CRYO_CRYOCTL_ADVICE_TYPE_STATS_H
#define CRYO_CRYOCTL_ADVICE_TYPE_STATS_H

#include "estimate.h"

enum {
    CRYO_MIN_JOBS = 3
};

struct cryo_counted;

/* Start it zeroed. */
struct cryo_census {
    struct cryo_counted *jobs;
    size_t count;
};

/* Jobs with GPUs and jobs without are advised apart. Sizes are 0 unless there are enough jobs. */
struct cryo_advice {
    const char *app;
    const char *type; /* may be empty */
    bool has_gpus;
    size_t jobs;
    size_t unfit[CRYO_UNFIT_COUNT];
    uint32_t cpus;
    uint64_t memory_mb;
    uint64_t usual_memory_mb; /* less, if rare jobs that hit their limit set memory_mb */
    uint64_t gpu_memory_mb;
    size_t ranked; /* the filter never sets these jobs' CPUs */
    size_t hit_cpus;
    size_t hit_memory;
    size_t rereading;
    size_t rereads_known;
};

/* Returns false when out of memory. */
bool cryo_census_add(struct cryo_census *census, const struct cryo_summary *job);

/* Call it once all are added. A job that was added twice counts once. */
void cryo_census_sort(struct cryo_census *census);

/* Start *position at 0. The advice points into the census. Returns false after the last. */
bool cryo_census_next(const struct cryo_census *census, size_t *position,
                      struct cryo_advice *advice);

/* {"job_types": ...} for cryo.json. The caller drops the reference. */
json_t *cryo_census_settings(const struct cryo_census *census);

void cryo_census_free(struct cryo_census *census);

#endif
