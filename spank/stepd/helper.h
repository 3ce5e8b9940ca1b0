/* Running a helper from slurmstepd as the job's user. */
#ifndef CRYO_SPANK_HELPER_H
#define CRYO_SPANK_HELPER_H

#include <limits.h>
#include <slurm/spank.h>
#include <sys/types.h>

struct cryo_spawn {
    const char *program;
    const char *variable; /* "NAME=value", its one input */
    int kept[3];          /* become descriptors 3 to 5; -1 leaves one closed */
    const char *failure;  /* goes to stderr if it cannot be run */
};

/* Empty if it cannot be worked out. */
void cryo_helper_path(const char *name, char path[PATH_MAX]);

/*
 * The helper has slurmstepd's stderr, the kept descriptors and no others, and none of the user's
 * variables. It starts with every signal blocked, because it gets those that are meant for the
 * step. Returns its pid, or -1.
 */
pid_t cryo_helper_spawn(spank_t spank, const struct cryo_spawn *request);

/* The same, for another user than the step's, with no other group. */
pid_t cryo_helper_spawn_as(uid_t uid, gid_t gid, const struct cryo_spawn *request);

#endif
