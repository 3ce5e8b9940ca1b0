/* From samples to verdicts. It reads no clock and no file, so a day's samples take milliseconds. */
#ifndef CRYO_JUDGE_JUDGE_H
#define CRYO_JUDGE_JUDGE_H

#include "judge/judge_config.h"
#include "judge/sample.h"

enum cryo_verdict {
    CRYO_VERDICT_NONE,
    CRYO_VERDICT_STALLED,
    CRYO_VERDICT_IO_BLOCKED,
    CRYO_VERDICT_SPIN_WAITING,
    CRYO_VERDICT_RANK_LOST,
    CRYO_VERDICT_GPU_LOST,
    CRYO_VERDICT_STARVED,
    CRYO_VERDICT_THRASHING,
    CRYO_VERDICT_BUSY_SILENT,
};

/* The figures cover the latest window. Percentages are of one core, or of one GPU. */
struct cryo_judgement {
    enum cryo_verdict verdict;
    const char *doubt; /* why the verdict may not trigger the action, or NULL */
    double at_s;
    double quiet_s; /* since the last progress, less any time suspended */
    double cpu_percent;
    double wait_percent;
    double memory_percent;
    double gpu_percent;
    double faults_per_s;
    bool is_gpu_known;
    bool is_spinning;
    struct cryo_sample latest; /* with the last known words of those that come only now and then */
};

/* Start with {.terms = ...}. */
struct cryo_judge {
    const struct cryo_judge_config *config;
    struct cryo_totals recent[128]; /* a ring */
    size_t count;
    double still_s; /* like quiet_s, but data that moves out of sight ends it too */

    /* The stacks, since the last progress. */
    enum cryo_stack_state last_look;
    double since_look_s;
    double waiting_s;
    uint32_t waiting_looks;
    bool saw_computing;

    struct cryo_judgement judgement;
};

/* Whether this sample, which is not yet added, should have a look at the busy threads' stacks. */
bool cryo_judge_wants_look(const struct cryo_judge *judge, const struct cryo_sample *sample);

/* The result stays valid until the next call. */
const struct cryo_judgement *cryo_judge_add(struct cryo_judge *judge,
                                            const struct cryo_sample *sample);

const char *cryo_verdict_name(enum cryo_verdict verdict);

/* Whether it gets most of the cores that it may use, and so has only itself to compete with. */
static inline bool cryo_has_own_cores(const struct cryo_judgement *judgement)
{
    return judgement->cpu_percent >= 75.0 * CRYO_MAX(judgement->latest.cores, 1);
}

/* The five that mean that the job will not finish, and so may trigger the action. */
static inline bool cryo_verdict_is_stuck(enum cryo_verdict verdict)
{
    return verdict >= CRYO_VERDICT_STALLED && verdict <= CRYO_VERDICT_GPU_LOST;
}

#endif
