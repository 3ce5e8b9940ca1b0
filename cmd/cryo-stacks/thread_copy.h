/* Copies a thread's registers and stack, holding it only for as long as that takes. */
#ifndef CRYO_STACKS_THREAD_COPY_H
#define CRYO_STACKS_THREAD_COPY_H

#include <sys/types.h>

#include "util/text.h"

enum {
    CRYO_MAX_REGISTERS = 32
};

/* Registers have their DWARF numbers. */
struct cryo_thread_copy {
    pid_t tid;
    char state;
    uint64_t registers[CRYO_MAX_REGISTERS];
    unsigned first_register; /* the known ones */
    unsigned register_count;
    uint64_t pc;
    uint64_t sp;
    size_t length;
    unsigned char stack[65536]; /* from sp */
};

enum cryo_thread_copy_result {
    CRYO_SNAPSHOT_TAKEN,
    CRYO_SNAPSHOT_GONE,
    CRYO_SNAPSHOT_SPARED,
    CRYO_SNAPSHOT_FAILED,
    CRYO_SNAPSHOT_FORBIDDEN,
    CRYO_SNAPSHOT_HELD, /* the thread would not stop, and only our exit lets go of it */
};

/*
 * memory is the process's /proc/PID/mem. A running thread may be inside any call, which a stop
 * could cut short, so it is spared unless stops_running.
 */
enum cryo_thread_copy_result cryo_thread_copy_take(pid_t pid, pid_t tid, int memory,
                                                   bool stops_running,
                                                   struct cryo_thread_copy *snapshot);

#endif
