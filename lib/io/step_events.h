/*
 * Only a step's slurmstepd learns how its tasks end and what they used, and the job's watchdog may
 * be another step's. So that goes to it as datagrams, on sockets that have no file to clean up.
 */
#ifndef CRYO_IO_STEP_EVENTS_H
#define CRYO_IO_STEP_EVENTS_H

#include <sys/types.h>

#include "util/base.h"

/* Each has its own socket, so that many short steps cannot crowd out a death. */
enum cryo_step_event {
    CRYO_EVENT_TASK_FAILED,
    CRYO_EVENT_RUSAGE,
};

struct cryo_task_failure {
    uint32_t step_id;
    uint32_t rank;
    pid_t pid;
    int status; /* as from wait */
};

/* What the kernel counted for all of a step's tasks on this node. */
struct cryo_step_rusage {
    uint32_t step_id;
    int status; /* of the first task that failed, or 0 */
    uint64_t cpu_us;
    uint64_t largest_resident_kb;
    uint64_t storage_bytes;
};

/* Never waits. It is lost if nobody listens. */
void cryo_step_event_send(enum cryo_step_event topic, uid_t uid, uint32_t job_id,
                          const void *letter, size_t size);

/* For this user's job. Returns a socket, or -1. */
int cryo_step_event_listen(enum cryo_step_event topic, uint32_t job_id);

/* The next one that root or this user has sent, and the process that sent it. */
bool cryo_step_event_next(int listener, void *letter, size_t size, pid_t *sender);

#endif
