/* What an srun or mpirun line asks of the job. */
#ifndef CRYO_APPS_STEP_LINE_H
#define CRYO_APPS_STEP_LINE_H

#include "apps/scanner.h"

/* Counts are literal ones, or 0. */
struct cryo_step_line {
    uint32_t tasks;
    uint32_t cpus_per_task;
    bool names_tasks;
    bool names_cpus;
    bool counts_by_node; /* several tasks for each node, socket or GPU */
    bool follows_nodes;
};

void cryo_read_srun_option(struct cryo_scanner *scanner, const struct cryo_launcher_option *option,
                           struct cryo_step_line *step);
void cryo_read_mpirun_option(struct cryo_scanner *scanner,
                             const struct cryo_launcher_option *option,
                             struct cryo_step_line *step);

/* Adds a step to the scan result, once all its options are read. */
void cryo_note_step_line(struct cryo_scanner *scanner, enum cryo_launcher_kind kind,
                         const struct cryo_step_line *step);

static inline bool cryo_step_line_inherits_tasks(const struct cryo_step_line *step)
{
    return step->tasks == 0 || step->follows_nodes;
}

/* Notes that the script sets SRUN_CPUS_PER_TASK to value. */
void cryo_note_srun_cpus(struct cryo_scanner *scanner, const struct cryo_word *value);

/* Notes a launcher or a ranked program that the script stores in a variable. */
void cryo_note_stored_command(struct cryo_scanner *scanner, const struct cryo_word *value);

/* If text is a number, even an unsure one, raises *largest to it. */
void cryo_raise_to_literal(uint32_t *largest, const char *text);

#endif
