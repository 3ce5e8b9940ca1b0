/* Lists the files that a job has open. It reads only /proc, so a dead mount cannot hang it. */
#ifndef CRYO_WATCHDOG_SAMPLE_DESCRIPTORS_H
#define CRYO_WATCHDOG_SAMPLE_DESCRIPTORS_H

#include "processes.h"

/* With O_APPEND the written text ends at the end of the file, and otherwise at the position. */
enum cryo_access {
    CRYO_READS,
    CRYO_WRITES,
    CRYO_APPENDS,
};

struct cryo_open_file {
    int mount; /* first, for cryo_compare_ids */
    pid_t pid;
    int fd;
    enum cryo_access access;
    bool may_be_mapped; /* open for both reading and writing */
    bool is_leased;
    uint64_t position;

    /* Left for the caller to fill in, because stat() can hang. */
    bool is_regular;
    dev_t device;
    ino_t inode;
    uint64_t size;
    uint64_t changed_ns;
};

struct cryo_descriptors {
    struct cryo_open_file *files; /* sorted by mount; the caller frees them */
    size_t count;
    bool has_nvidia_device;
    bool has_other_gpu;
    bool is_incomplete;
};

struct cryo_descriptors cryo_descriptors_list(const struct cryo_processes *processes);

#endif
