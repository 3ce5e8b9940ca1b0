/* The part of compat.h that needs no Slurm header, so that cryoctl can use it at run time. */
#ifndef CRYO_SLURM_RELEASE_H
#define CRYO_SLURM_RELEASE_H

#include <stdlib.h>

/* The same encoding as SLURM_VERSION_NUMBER. */
#define CRYO_RELEASE(major, minor) (((major) << 16) + ((minor) << 8))

/* Before 23.11, srun does not inherit the job's -c. */
#define CRYO_RELEASE_STEPS_INHERIT_C CRYO_RELEASE(23, 11)

/* Reads a version such as "23.11.4". NULL gives 0. */
static inline unsigned long cryo_release_parse(const char *version)
{
    char *end = NULL;
    const unsigned long major = strtoul(version ? version : "", &end, 10);

    return CRYO_RELEASE(major, *end == '.' ? strtoul(end + 1, NULL, 10) : 0);
}

#endif
