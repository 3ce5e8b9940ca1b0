/* Finds what a job runs, by reading its script as a shell would. No file is ever opened. */
#ifndef CRYO_APPS_SCAN_H
#define CRYO_APPS_SCAN_H

#include "apps/catalog.h"
#include "apps/scan_result.h"

/* Slurm's own default limit. A larger script is not read, so that it cannot hold up slurmctld. */
enum {
    CRYO_MAX_SCRIPT_BYTES = 4 << 20
};

struct cryo_scan_input {
    const char *script; /* NULL when argv is the command itself, as with srun */
    char *const *argv;  /* with a script: its name, then its arguments */
    size_t argc;
    char *const *env;
    size_t env_count;
};

/* Its work is bounded by one budget, whatever the source. Safe to call from many threads. */
void cryo_scan(const struct cryo_catalog *catalog, const struct cryo_scan_input *source,
               struct cryo_scan_result *scan_result);

#endif
