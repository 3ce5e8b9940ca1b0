/* A job's size, which the filter passes to the node as "NODES,CPUS,GPUS,MB". Zero is unknown. */
#ifndef CRYO_PROTOCOL_RESOURCES_H
#define CRYO_PROTOCOL_RESOURCES_H

#include "util/base.h"

struct cryo_resources {
    uint32_t nodes;
    uint32_t cpus;
    uint32_t gpus;
    uint64_t memory_mb;
};

/* What is missing or not a number is 0. */
struct cryo_resources cryo_resources_parse(const char *text);

#endif
