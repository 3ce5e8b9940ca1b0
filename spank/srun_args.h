/* What srun's command line says about the size of its step. SPANK does not offer it. */
#ifndef CRYO_SPANK_SRUN_ARGS_H
#define CRYO_SPANK_SRUN_ARGS_H

#include "command_line.h"

/* An option that is not given is 0, NULL or false. */
struct cryo_srun_args {
    uint32_t tasks;
    uint32_t cpus_per_task;
    const char *mem_per_cpu; /* points into the command line's words */
    bool has_tasks_per_node;
    bool has_tasks_per_gpu;
    bool has_cpus_per_gpu;
    bool is_multi_prog;
    bool is_exact; /* --exact or --exclusive */
    bool is_whole;
    bool is_quiet;
};

/* Reads srun's own options, and none of its program's. */
struct cryo_srun_args cryo_srun_args_read(struct cryo_command_line line);

#endif
