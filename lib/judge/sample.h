/* A sample: what a job did since the previous sample. The judge sees nothing else of the job. */
#ifndef CRYO_JUDGE_SAMPLE_H
#define CRYO_JUDGE_SAMPLE_H

#include "util/fields.h"

enum {
    CRYO_PHRASE_SIZE = 320
};

/* These add up over a window. Each must be a double, and have a key in trace.c. */
struct cryo_totals {
    double span_s;
    double cpu_s;
    double wait_s;      /* runnable, but with no CPU */
    double other_cpu_s; /* of threads that are not steadily busy; their stacks are not read */
    double memory_s;    /* lost to reclaim, swap or compaction */
    double gpu_s;       /* of the job's busiest GPU */
    double major_faults;
    double written_bytes;  /* by any write call */
    double followed_bytes; /* growth of the files whose new content was read */
    double received_bytes; /* read by long-lived processes, as from a pipe */
    double storage_bytes;  /* read from disk or network storage */

    /* Each of these is span_s if the condition held in the sample, and otherwise 0. */
    double runnable_s;
    double blocked_s;        /* a thread has been in one wait for a file since the last sample */
    double light_activity_s; /* file calls return, a mapped file changes, or memory grows */
    double unreadable_s;     /* some process or file could not be inspected */
    double gpu_unknown_s;    /* its GPUs' use could not be read, or told apart from other jobs' */
    double gpu_lost_s;
};

/* What the stacks of the busy threads showed. Traces store these numbers. */
enum cryo_stack_state {
    CRYO_STACKS_NOT_READ = 0,
    CRYO_STACKS_WAITING = 1, /* each stayed inside one MPI or CUDA wait */
    CRYO_STACKS_COMPUTING = 2,
    CRYO_STACKS_FAILED = 3,
};

struct cryo_sample {
    struct cryo_totals totals;
    uint32_t processes;
    uint32_t busy_threads;
    uint32_t cores; /* that the busy threads may use */
    uint32_t gpus;  /* that it was given, or uses */
    enum cryo_stack_state stack_state;
    bool progress;          /* new log text, or data advancing through a file */
    bool suspended;         /* stopped, frozen, or held by the busy-GPU guard */
    bool is_idle_by_design; /* as a CryoSPARC Live worker is */

    /* Text for the verdict's message. Each is empty if there is nothing to report. */
    char last_line[CRYO_PHRASE_SIZE];          /* if it is new */
    char last_line_withheld[CRYO_PHRASE_SIZE]; /* the path of its file, if the line is private */
    char waiting_in[CRYO_PHRASE_SIZE];
    char blocked_on[CRYO_PHRASE_SIZE];
    char stopped[CRYO_PHRASE_SIZE];
    char lost_rank[CRYO_PHRASE_SIZE];
    char lost_gpu[CRYO_PHRASE_SIZE];
    char gpu_problem[CRYO_PHRASE_SIZE];
    char neighbour[CRYO_PHRASE_SIZE];
    char memory_limit[CRYO_PHRASE_SIZE];
};

static inline bool cryo_sample_has_line(const struct cryo_sample *sample)
{
    return sample->last_line[0] || sample->last_line_withheld[0];
}

static inline void cryo_totals_add(struct cryo_totals *sum, const struct cryo_totals *more)
{
    for (size_t at = 0; at < sizeof *sum; at += sizeof(double))
        *(double *)(void *)((char *)sum + at) +=
            *(const double *)(const void *)((const char *)more + at);
}

#endif
