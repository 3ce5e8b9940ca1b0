/* What an srun or mpirun line asks of the job. */
#ifndef CRYO_APPS_STEP_H
#define CRYO_APPS_STEP_H

#include "apps/scanner.h"

/* Counts are literal ones, or 0. */
struct cryo_step {
    uint32_t tasks;
    uint32_t cpus_per_task;
    bool names_tasks;
    bool names_cpus;
    bool counts_by_node; /* several tasks for each node, socket or GPU */
    bool follows_nodes;
};

void cryo_step_read_srun_option(struct cryo_scanner *scanner,
                                const struct cryo_launcher_option *option, struct cryo_step *step);
void cryo_step_read_mpirun_option(struct cryo_scanner *scanner,
                                  const struct cryo_launcher_option *option,
                                  struct cryo_step *step);

/* Adds a step whose options have all been read to the findings. */
void cryo_step_note(struct cryo_scanner *scanner, enum cryo_launcher_kind kind,
                    const struct cryo_step *step);

static inline bool cryo_step_inherits_tasks(const struct cryo_step *step)
{
    return step->tasks == 0 || step->follows_nodes;
}

/* The script sets SRUN_CPUS_PER_TASK to value. */
void cryo_step_read_default_cpus(struct cryo_scanner *scanner, const struct cryo_word *value);

/* The script stores value in some variable. */
void cryo_step_read_stored(struct cryo_scanner *scanner, const struct cryo_word *value);

/* If text is a count, sure or not, *largest becomes at least that. */
void cryo_raise_to_literal(uint32_t *largest, const char *text);

#endif
