/* The job type that an application records beside its log, as CryoSPARC does in job.json. */
#ifndef CRYO_WATCHDOG_SAMPLE_JOBFILE_H
#define CRYO_WATCHDOG_SAMPLE_JOBFILE_H

#include "permissions.h"

/* Looks for `name` in the directory of the file `beside`. Returns whether it found a type. */
bool cryo_jobfile_type(const char *beside, const char *name, char type[CRYO_NAME_SIZE],
                       struct cryo_text_source *source);

#endif
