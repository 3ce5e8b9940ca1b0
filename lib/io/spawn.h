/* Starts another program. Every program of ours starts its children through this one function. */
#ifndef CRYO_IO_SPAWN_H
#define CRYO_IO_SPAWN_H

#include <sys/types.h>

#include "util/base.h"

enum {
    CRYO_MAX_SPAWN_FDS = 6,
    CRYO_FD_CLOSED = -1,
    CRYO_FD_DEV_NULL = -2,
    CRYO_EXIT_CANNOT_RUN = 126, /* the child's exit code if exec fails, as in a shell */
    CRYO_EXIT_NOT_FOUND = 127,
};

enum cryo_signal_mask {
    CRYO_MASK_INHERITED,
    CRYO_MASK_EMPTY,
    CRYO_MASK_FULL,
};

struct cryo_credentials {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

struct cryo_spawn {
    const char *program; /* a path; or, if env is NULL, a name to look for on the PATH */
    const char *const *argv;
    const char *const *env;      /* NULL for the caller's */
    int fds[CRYO_MAX_SPAWN_FDS]; /* become the child's descriptors 0, 1, 2 and so on */
    int fd_count;
    enum cryo_signal_mask mask;
    bool dies_with_caller; /* it also leads a process group of its own */
    /* If set, it runs as this user, in /, and inherits no other descriptor. */
    const struct cryo_credentials *user;
    const char *failure; /* if set, goes to the child's stderr, with the cause, if exec fails */
};

/* Returns the pid, or -1 with errno set. It does not wait for exec, which a dead mount can hang. */
pid_t cryo_spawn(const struct cryo_spawn *request);

#endif
