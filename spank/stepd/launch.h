/* The socket on which a step's first task briefs the watchdog, and all tasks wait for its guard. */
#ifndef CRYO_SPANK_LAUNCH_H
#define CRYO_SPANK_LAUNCH_H

#include "placement/place.h"
#include "step.h"

/* Start it zeroed. */
struct cryo_launch {
    bool is_open;
    int tasks_end;
    int watchdog_end;
};

/* Before the fork. */
void cryo_launch_open(struct cryo_launch *launch);

/* In slurmstepd, once the watchdog has its end or has failed to start. */
void cryo_launch_close(struct cryo_launch *launch);

/* In the first task: the job's restarts, the step's GPUs, and the lines that the task added. */
void cryo_launch_send(spank_t spank, const struct cryo_launch *launch,
                      const struct cryo_gpu_list *gpus, const char *lines);

/* In each task. Returns false if the guard says that the program must not start. */
bool cryo_launch_wait(struct cryo_launch *launch, const struct cryo_step *step);

#endif
