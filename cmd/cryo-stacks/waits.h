/* Recognises MPI and CUDA waits among the frames of a stack. */
#ifndef CRYO_STACKS_WAITS_H
#define CRYO_STACKS_WAITS_H

#include "util/base.h"

/* Either may be empty. */
struct cryo_frame {
    const char *function;
    const char *module; /* a file name */
};

/* Frames come innermost first. Returns the index of the outermost that is a wait, or -1. */
int cryo_wait_frame(const struct cryo_frame *frames, size_t count);

#endif
