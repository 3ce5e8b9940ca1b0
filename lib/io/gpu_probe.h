/* Asks cryo-gpu-probe for readings. It stays running between them, and is abandoned if it hangs. */
#ifndef CRYO_IO_GPU_PROBE_H
#define CRYO_IO_GPU_PROBE_H

#include "gpu/reading.h"
#include "io/child.h"

/* Start it zeroed, but for the first three members. */
struct cryo_probe {
    const char *program;
    const char *library; /* NVML's path, or empty for the usual one */
    double deadline_s;
    struct cryo_child child;
    double asked_s; /* when the open question was put, or 0 */
};

enum cryo_probe_answer {
    CRYO_PROBE_ANSWERED,
    CRYO_PROBE_NOT_YET, /* the next call waits for the same answer */
    CRYO_PROBE_FAILED,  /* it has been abandoned; the next call starts another */
};

/* Waits for at most patience_s. Unless it answered, the reading holds only a problem. */
enum cryo_probe_answer cryo_probe_read(struct cryo_probe *probe, double patience_s,
                                       struct cryo_gpu_reading *reading);

void cryo_probe_stop(struct cryo_probe *probe);

#endif
