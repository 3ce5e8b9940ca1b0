/* Finding the reports under some directories. */
#ifndef CRYO_CRYOCTL_FIND_REPORTS_H
#define CRYO_CRYOCTL_FIND_REPORTS_H

#include "advice/type_stats.h"

/* Start it zeroed. */
struct cryo_harvest {
    struct cryo_census census;
    size_t directories;
    size_t reports;
    size_t skipped;
    double next_progress_s;
    bool shows_progress; /* on a line that is not finished */
};

/* paths ends with NULL. What cannot be read is named on stderr; a path that cannot is an error. */
int cryo_harvest(struct cryo_harvest *harvest, char *const *paths, struct cryo_error *error);

#endif
