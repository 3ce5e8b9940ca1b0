/* Converts Slurm's job descriptor to a submission. NO_VAL and Slurm's flag bits go no further. */
#ifndef CRYO_JOB_SUBMIT_DESCRIPTOR_H
#define CRYO_JOB_SUBMIT_DESCRIPTOR_H

#include "filter/decide.h"
#include "slurm/compat.h"

/* The submission points into the descriptor, and into the rest of this struct. */
struct cryo_descriptor {
    struct cryo_submission submission;

    char *command_line;
    char *words[64];
    struct cryo_error bad_option;
    bool out_of_memory; /* an allocation failed, so part of the submission is missing */
};

void cryo_descriptor_read(const job_desc_msg_t *job, struct cryo_descriptor *descriptor);
void cryo_descriptor_free(struct cryo_descriptor *descriptor);

#endif
