/* In srun, inside a job: keeping the filter's changes from shrinking a step. */
#ifndef CRYO_SPANK_STEP_SIZE_H
#define CRYO_SPANK_STEP_SIZE_H

#include <stddef.h>

/*
 * Call before srun reads its options, with its command line as terminated words. Puts back the
 * variables from which a step that sets its own size takes its tasks and memory.
 */
void cryo_step_size_restore(char *words, size_t length);

#endif
