/* Asks cryo-gpu-probe for readings. It stays running between them, and is abandoned if it hangs. */
#ifndef CRYO_IO_GPU_PROBE_H
#define CRYO_IO_GPU_PROBE_H

#include "gpu/reading.h"
#include "io/child.h"

/* Set the first three members, and zero the rest. */
struct cryo_probe {
    const char *program;
    const char *library; /* NVML's path, or empty for the usual one */
    double deadline_s;
    struct cryo_child child;
    double asked_s; /* when the unanswered request was sent, or 0 */
};

enum cryo_probe_answer {
    CRYO_PROBE_ANSWERED,
    CRYO_PROBE_NOT_YET, /* the next call waits for the same answer */
    CRYO_PROBE_FAILED,  /* it has been abandoned; the next call starts another */
};

/* Waits for at most wait_s. Without an answer, only the reading's `problem` is set. */
enum cryo_probe_answer cryo_probe_read(struct cryo_probe *probe, double wait_s,
                                       struct cryo_gpu_reading *reading);

void cryo_probe_stop(struct cryo_probe *probe);

#endif
