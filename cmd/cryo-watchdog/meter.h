/* Keeps the report's account of what the job asked for, was given and used. */
#ifndef CRYO_WATCHDOG_METER_H
#define CRYO_WATCHDOG_METER_H

#include "cache.h"
#include "sample/footprint.h"
#include "sample/gpus.h"

struct cryo_meter {
    const struct cryo_sampler *sampler;
    struct cryo_voice *voice;
    struct cryo_usage usage;
    struct cryo_footprint footprint;
    struct cryo_cache_gauge cache;
    int tallies;  /* a socket, or -1 */
    bool is_late; /* it took over a job that was running, whose tallies began before it did */
    double next_save_s;
};

/* meter must be zeroed. */
void cryo_meter_open(struct cryo_meter *meter, const struct cryo_sampler *sampler,
                     struct cryo_voice *voice, bool is_late);
void cryo_meter_add(struct cryo_meter *meter, const struct cryo_sample *sample,
                    const struct cryo_gpu_use *gpus);
void cryo_meter_close(struct cryo_meter *meter);

#endif
