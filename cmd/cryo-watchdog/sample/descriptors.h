/* Lists the files that a job has open. It reads only /proc, so no dead mount can hold it. */
#ifndef CRYO_WATCHDOG_SAMPLE_DESCRIPTORS_H
#define CRYO_WATCHDOG_SAMPLE_DESCRIPTORS_H

#include "processes.h"

/* An appending writer's text ends where the file does, and any other's at its own position. */
enum cryo_access {
    CRYO_READS,
    CRYO_WRITES,
    CRYO_APPENDS,
};

struct cryo_open_file {
    pid_t pid;
    int fd;
    int mount;
    enum cryo_access access;
    bool may_be_mapped; /* open for both reading and writing */
    bool is_leased;
    uint64_t position;

    /* Left for the caller, since asking the filesystem can hang. */
    bool is_regular;
    dev_t device;
    ino_t inode;
    uint64_t size;
    uint64_t changed_ns;
};

struct cryo_descriptors {
    struct cryo_open_file *files; /* by mount; the caller frees them */
    size_t count;
    bool has_nvidia_device;
    bool has_other_gpu;
    bool is_incomplete;
};

struct cryo_descriptors cryo_descriptors_list(const struct cryo_processes *processes);

#endif
