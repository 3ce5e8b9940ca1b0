/* A raise must not keep a job from GPUs that have long been free beside too few free CPUs. */
#include "filter/plan.h"

struct room {
    uint64_t gpus;      /* free ones, of every type */
    uint64_t usable;    /* those that this job could have */
    uint64_t jobs;      /* like this one, for which there are free GPUs */
    uint64_t cpus;      /* free now, in the CPUs that the job can use */
    uint64_t most_cpus; /* in the last half minute */
};

static struct room room_on(const struct cryo_plan *plan, const struct cryo_candidate *candidate,
                           const struct cryo_node_use *use)
{
    const struct cryo_shape *shape = candidate->shape;
    struct room room = {0};
    uint32_t most = 0;

    for (size_t i = 0; i < shape->gpus.kinds; i++) {
        const char *type = plan->gpus.kinds == 1 ? plan->gpus.kind[0].type : "";

        room.gpus += use->free_gpus[i];
        room.usable +=
            !*type || strcmp(type, shape->gpus.kind[i].type) == 0 ? use->free_gpus[i] : 0;
    }
    for (size_t i = 0; i < CRYO_OCCUPANCY_PERIODS; i++)
        most = CRYO_MAX(most, use->most_free_cpus[i]);
    room.jobs = use->free_mem_mb < plan->mem_mb ? 0 : room.usable / cryo_gpus_total(&plan->gpus);
    room.cpus = (uint64_t)use->free_cpus / shape->threads * candidate->core_cpus;
    room.most_cpus = (uint64_t)most / shape->threads * candidate->core_cpus;
    return room;
}

static bool is_short(const struct cryo_candidate *candidate, struct room room, uint64_t wanted)
{
    const uint64_t floor = cryo_times(candidate->rules->floor, room.gpus);
    const uint64_t share = cryo_candidate_share(candidate, room.gpus);

    return room.most_cpus < wanted || room.most_cpus < CRYO_MIN(floor, share);
}

/* The most that a job can have on a node, with as many like it starting there as before. */
static uint64_t most_on(const struct cryo_candidate *candidate, struct room room, uint64_t cpus)
{
    const uint64_t core = candidate->core_cpus;
    const uint64_t jobs = CRYO_MIN(room.jobs, room.cpus / cryo_round_up(cpus, core));

    return jobs ? room.cpus / jobs / core * core : cpus;
}

uint64_t cryo_free_cpus(const struct cryo_plan *plan, uint64_t cpus, uint64_t wanted)
{
    const struct cryo_occupancy *occupancy = plan->site->occupancy;
    const uint64_t gpus = cryo_gpus_total(&plan->gpus);
    uint64_t roomy_gpus = 0; /* free ones with enough CPUs beside them */
    uint64_t best = 0;

    for (size_t i = 0; occupancy && i < plan->candidate_count; i++) {
        const struct cryo_candidate *candidate = &plan->candidates[i];
        const size_t *start = &occupancy->up_start[candidate->shape - plan->site->cluster->shapes];

        for (size_t at = start[0]; candidate->up_cpus && at < start[1]; at++) {
            const struct room room = room_on(plan, candidate, &occupancy->nodes[occupancy->up[at]]);

            if (room.jobs == 0 || !cryo_node_takes_job(plan, occupancy->up[at]))
                continue;
            if (is_short(candidate, room, wanted)) {
                const uint64_t most = most_on(candidate, room, cpus);

                best = CRYO_MAX(best, most);
            } else if ((roomy_gpus += room.usable) >= plan->site->gpus_just_asked + gpus) {
                return wanted;
            }
        }
    }
    /* With no node short of CPUs, it waits only for GPUs. */
    return best ? CRYO_MIN(best, wanted) : wanted;
}
