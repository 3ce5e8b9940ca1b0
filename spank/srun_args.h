/* What srun's command line says about the size of its step. SPANK does not offer it. */
#ifndef CRYO_SPANK_SRUN_ARGS_H
#define CRYO_SPANK_SRUN_ARGS_H

#include "command_line.h"

/* The values point into the command line's words, and are NULL for an option that is not given. */
struct cryo_srun_args {
    const char *cpus_per_task;
    const char *mem_per_cpu;
    bool has_tasks;
    bool has_tasks_per_node;
    bool has_tasks_per_gpu;
    bool is_multi_prog;
};

/* Reads srun's own options, and none of its program's. */
struct cryo_srun_args cryo_srun_args_read(struct cryo_command_line line);

#endif
