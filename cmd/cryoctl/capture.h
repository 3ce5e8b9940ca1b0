/* Running one of Slurm's commands, with no shell, for what it prints. */
#ifndef CRYO_CRYOCTL_CAPTURE_H
#define CRYO_CRYOCTL_CAPTURE_H

#include "util/text.h"

/* Returns the output, which the caller frees, or NULL. Unless quiet, its errors go to stderr. */
char *cryo_capture(const char *const *argv, bool quiet, struct cryo_error *error);

/* `scontrol show WHAT [ARGUMENT]`, with one record on each line. */
char *cryo_scontrol_show(const char *what, const char *argument, struct cryo_error *error);

#endif
