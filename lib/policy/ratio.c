/* How many CPUs a threaded job should have: the floor, the ceiling, and what overrides them. */
#include "policy/plan.h"

static uint64_t floor_of(const struct cryo_plan *plan, uint64_t gpus)
{
    uint32_t floor = UINT32_MAX;

    for (size_t i = 0; i < plan->candidate_count; i++)
        floor = CRYO_MIN(floor, plan->candidates[i].rules->floor);
    return floor * gpus;
}

/* A site's own ceiling takes the place of the node's share. */
static uint64_t share_of(const struct cryo_candidate *candidate, uint64_t gpus)
{
    const uint32_t ceiling = candidate->rules->ceiling;

    if (ceiling == CRYO_RATIO_SHARE || ceiling == CRYO_RATIO_OFF)
        return cryo_candidate_share(candidate, gpus);
    return CRYO_MIN(ceiling * gpus, candidate->cpus);
}

static uint64_t smallest_share(const struct cryo_plan *plan, uint64_t gpus)
{
    uint64_t smallest = UINT64_MAX;

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const uint64_t share = share_of(&plan->candidates[i], gpus);

        smallest = CRYO_MIN(smallest, share);
    }
    return smallest;
}

/* The smallest share that reaches the floor, or the smallest share if none does. */
static uint64_t ceiling_of(const struct cryo_plan *plan, uint64_t gpus, uint64_t floor)
{
    uint64_t smallest = UINT64_MAX;
    uint64_t reaching = UINT64_MAX;
    bool any_limited = false;

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const struct cryo_candidate *candidate = &plan->candidates[i];
        const uint64_t share = share_of(candidate, gpus);

        if (candidate->rules->ceiling == CRYO_RATIO_OFF)
            continue;
        any_limited = true;
        smallest = CRYO_MIN(smallest, share);
        if (share >= floor)
            reaching = CRYO_MIN(reaching, share);
    }
    return any_limited && reaching != UINT64_MAX ? reaching : smallest;
}

static uint64_t between_floor_and_ceiling(struct cryo_plan *plan, uint64_t cpus, uint64_t gpus)
{
    const uint64_t floor = floor_of(plan, gpus);
    const uint64_t ceiling = ceiling_of(plan, gpus, floor);
    const uint64_t share = smallest_share(plan, gpus);
    const uint64_t raised = CRYO_MIN(floor, share);

    if (cpus < floor && floor <= share) {
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "the floor of ", cryo_show_count(floor / gpus).text,
                      " per GPU");
        return raised;
    }
    if (cpus >= raised && cpus <= ceiling)
        return cpus;
    cryo_plan_why(plan, CRYO_ASPECT_CPUS,
                  plan->rules->ceiling == CRYO_RATIO_SHARE || plan->rules->ceiling == CRYO_RATIO_OFF
                      ? "a node's share for "
                      : "the site's ceiling for ",
                  cryo_show_count(gpus).text, " GPU", cryo_plural(gpus));
    return cpus < raised ? raised : ceiling;
}

static uint64_t own_ratio(struct cryo_plan *plan, uint64_t gpus)
{
    uint32_t ratio = plan->options->cpus_per_gpu;

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const uint32_t limit = plan->candidates[i].rules->cpus_per_gpu_limit;

        if (limit != CRYO_RATIO_OFF && limit < ratio)
            ratio = limit;
    }
    if (ratio < plan->options->cpus_per_gpu)
        cryo_plan_note(plan, "the site limits --cryo-cpus-per-gpu to %u", ratio);
    cryo_plan_why(plan, CRYO_ASPECT_CPUS, "--cryo-cpus-per-gpu");
    return ratio * gpus;
}

uint64_t cryo_ratio_cpus(struct cryo_plan *plan, uint64_t cpus)
{
    const uint64_t gpus = cryo_gpus_total(&plan->gpus);
    const struct cryo_job_type *type = cryo_plan_job_type(plan);
    const uint64_t for_type = !type ? 0 : gpus ? type->cpus_per_gpu * gpus : type->cpus;

    if (cryo_stock_exclusive(plan) || plan->asked->overcommit)
        return cpus;
    if (gpus && plan->options->cpus_per_gpu)
        return own_ratio(plan, gpus);
    if (for_type) {
        /* Raising never rules out a node. */
        const uint64_t fewest = cryo_candidates_limits(plan).fewest_cpus;

        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "the site's setting for ", type->name);
        return CRYO_MIN(for_type, CRYO_MAX(cpus, fewest));
    }
    return gpus ? between_floor_and_ceiling(plan, cpus, gpus) : cpus;
}
