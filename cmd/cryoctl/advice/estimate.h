/* What one job's figures say that it should ask for. docs/sizing.md gives the rules. */
#ifndef CRYO_CRYOCTL_ADVICE_ESTIMATE_H
#define CRYO_CRYOCTL_ADVICE_ESTIMATE_H

#include "summary.h"

/* Why a job says nothing about sizes. */
enum cryo_unfit {
    CRYO_FIT,
    CRYO_UNFIT_RUNNING,
    CRYO_UNFIT_FAILED,
    CRYO_UNFIT_SPANS_NODES,
    CRYO_UNFIT_UNMEASURED,
    CRYO_UNFIT_COUNT,
};

struct cryo_need {
    enum cryo_unfit unfit;
    uint32_t cpus;          /* for each GPU, if it has any */
    uint64_t memory_mb;     /* without a RAM cache */
    uint64_t had_memory_mb; /* likewise */
    uint64_t gpu_memory_mb; /* or 0 */
    bool has_gpus;
    bool has_ranks;
    bool hit_cpus; /* it used them all, or was kept waiting */
    bool hit_memory;
    bool knows_rereads;
    bool rereads;
};

/* For an unfit job, the figures are those so far, or 0. */
struct cryo_need cryo_need_of(const struct cryo_summary *job);

/* "still running", and so on. */
const char *cryo_unfit_name(enum cryo_unfit unfit);

#endif
