/* Running one of Slurm's commands, with no shell, for what it prints. */
#ifndef CRYO_CRYOCTL_RUN_H
#define CRYO_CRYOCTL_RUN_H

#include "util/text.h"

enum cryo_errors {
    CRYO_ERRORS_SHOWN,
    CRYO_ERRORS_HIDDEN,
    CRYO_ERRORS_CAPTURED, /* with the output, which is then returned whatever the status */
};

/* Returns the output, which the caller frees, or NULL. */
char *cryo_capture(const char *const *argv, enum cryo_errors errors, struct cryo_error *error);

/* `scontrol show WHAT [ARGUMENT]`, with one record on each line. */
char *cryo_scontrol_show(const char *what, const char *argument, struct cryo_error *error);

#endif
