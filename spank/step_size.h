/* In srun, inside a job: keeps the filter's changes from shrinking or breaking a step. */
#ifndef CRYO_SPANK_STEP_SIZE_H
#define CRYO_SPANK_STEP_SIZE_H

/* Adjusts the variables that srun is about to read, and a --mem-per-cpu in its argv. */
void cryo_step_size_before_options(void);

/* Puts back $SLURM_MEM_PER_CPU, which was changed only for srun to read. */
void cryo_step_size_after_options(void);

#endif
