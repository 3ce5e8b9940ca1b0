/*
 * The interface of cryo_stepd.so, which holds all that slurmstepd does for us. It is separate so
 * that sbatch and srun, which load the SPANK plugin at every call, load neither it nor Jansson.
 */
#ifndef CRYO_SPANK_HOOKS_H
#define CRYO_SPANK_HOOKS_H

#include <slurm/spank.h>
#include <stdint.h>

#define CRYO_STEPD_SYMBOL "cryo_stepd_hooks"

/* The versions come first, in every release. Then each moment of a step, in order. */
struct cryo_stepd_hooks {
    const char *version;
    uint32_t slurm_version;
    void (*offer_options)(spank_t spank); /* so that their values reach this library's own copy */
    void (*prepare)(spank_t spank, int argc, char **argv);
    void (*in_directory)(void);
    void (*task_forked)(spank_t spank);
    void (*in_task)(spank_t spank);
    void (*task_ended)(spank_t spank);
    void (*finish)(void);
};

#endif
