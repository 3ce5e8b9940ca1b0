/* Inside sbatch, salloc and srun. */
#ifndef CRYO_SPANK_CLIENT_H
#define CRYO_SPANK_CLIENT_H

#include <slurm/spank.h>

/* A job's steps inherit its options through the environment; a job that it submits must not. */
void cryo_client_forget_parent_job(void);

/* In srun. Tells the node of a --cpu-bind, which it could not tell from a task plugin's default. */
void cryo_client_note_binding(spank_t spank);

/* Before srun reads its options. Outside a job it is about to submit one, as sbatch would. */
void cryo_client_start_srun(void);

/* A step cannot change what its job was given, so it is told if it asks for more. */
void cryo_client_check_step(void);

#endif
