/*
 * The rules that look at the occupancy: which candidates could start a job now, and how many CPUs
 * are free beside their free GPUs.
 */
#include "filter/plan.h"

/* The longest that the job may run. */
uint32_t cryo_longest_minutes(const struct cryo_plan *plan)
{
    uint32_t minutes = plan->asked->minutes;

    for (size_t i = 0; !plan->asked->minutes && i < plan->partition_count; i++)
        minutes = CRYO_MAX(minutes, plan->partitions[i]->default_minutes);
    return minutes;
}

/* Whether a reservation for others, starting in so many minutes, would overlap this job. */
static bool overlaps_job(const struct cryo_plan *plan, uint32_t starts_in_min)
{
    return starts_in_min != CRYO_FOREVER && !plan->reservation &&
           starts_in_min <= cryo_longest_minutes(plan);
}

bool cryo_node_takes_job(const struct cryo_plan *plan, size_t node)
{
    const struct cryo_occupancy *occupancy = plan->context->occupancy;
    const struct cryo_node_state *state = occupancy ? &occupancy->nodes[node] : NULL;

    return !(state && (state->down || overlaps_job(plan, state->whole_reserved_in_min))) &&
           cryo_node_is_allowed(plan, node);
}

/* The most unreserved CPUs on any node of this shape that could start the job. */
static uint32_t up_cpus_of(const struct cryo_plan *plan, const struct cryo_candidate *candidate)
{
    const struct cryo_occupancy *occupancy = plan->context->occupancy;
    const struct cryo_shape *shape = candidate->shape;
    uint32_t max = 0;

    if (!occupancy)
        return candidate->cpus;

    const size_t *start = &occupancy->up_start[shape - plan->context->cluster->shapes];
    for (size_t i = start[0]; i < start[1] && max < shape->cpus; i++) {
        const struct cryo_node_state *state = &occupancy->nodes[occupancy->up[i]];
        const uint32_t left =
            shape->cpus -
            (overlaps_job(plan, state->cores_reserved_in_min) ? state->reserved_cpus : 0);

        if (left > max && cryo_node_takes_job(plan, occupancy->up[i]))
            max = left;
    }
    return max == shape->cpus
               ? candidate->cpus
               : CRYO_MIN(max / shape->threads * candidate->core_cpus, candidate->cpus);
}

/* Slurm accepts a job if any one of its partitions admits it, so the others may not. */
static bool surely_admits(const struct cryo_plan *plan, const struct cryo_partition *partition)
{
    for (size_t acl = 0; acl < CRYO_ACL_COUNT; acl++)
        if (acl != CRYO_ACL_PARTITION_QOS && partition->acls[acl])
            return false;
    return !partition->closed && plan->asked->minutes <= partition->max_minutes;
}

static bool any_surely_admits(const struct cryo_plan *plan)
{
    for (size_t i = 0; i < plan->partition_count; i++)
        if (surely_admits(plan, plan->partitions[i]))
            return true;
    return false;
}

uint32_t cryo_candidate_up_cpus(const struct cryo_plan *plan,
                                const struct cryo_candidate *candidate)
{
    const struct cryo_partition *partition = candidate->partition;

    if (partition->is_down || (!surely_admits(plan, partition) && any_surely_admits(plan)))
        return 0;
    return up_cpus_of(plan, candidate);
}

/* Whether a node that is up has that many CPUs for the job. */
bool cryo_candidates_can_start(const struct cryo_plan *plan, uint64_t cpus)
{
    for (size_t i = 0; i < plan->candidate_count; i++) {
        const struct cryo_candidate *candidate = &plan->candidates[i];

        if (candidate->up_cpus > 0 && CRYO_MIN(candidate->up_cpus, candidate->cpus) >= cpus)
            return true;
    }
    return false;
}

/* If it is not known which partition admits the job, each must have a node with that many CPUs. */
bool cryo_candidates_are_admitted(const struct cryo_plan *plan, uint64_t cpus)
{
    if (plan->partition_count == 1 || any_surely_admits(plan))
        return true;
    for (size_t p = 0; p < plan->partition_count; p++) {
        bool holds = false;

        for (size_t i = 0; i < plan->candidate_count; i++)
            holds |= plan->candidates[i].partition == plan->partitions[p] &&
                     plan->candidates[i].cpus >= cpus;
        if (!holds)
            return false;
    }
    return true;
}

/* What is free on one node. */
struct spare {
    uint64_t gpus;     /* free ones, of every type */
    uint64_t usable;   /* those that this job could have */
    uint64_t jobs;     /* how many jobs like this one those GPUs could run */
    uint64_t cpus;     /* free now, in the CPUs that the job can use */
    uint64_t max_cpus; /* the most that were free in the last half minute */
};

static struct spare spare_on(const struct cryo_plan *plan, const struct cryo_candidate *candidate,
                             const struct cryo_node_state *state)
{
    const struct cryo_shape *shape = candidate->shape;
    struct spare spare = {0};
    uint32_t most = 0;

    for (size_t i = 0; i < shape->gpus.kinds; i++) {
        const char *type = plan->gpus.kinds == 1 ? plan->gpus.kind[0].type : "";

        spare.gpus += state->free_gpus[i];
        spare.usable +=
            !*type || strcmp(type, shape->gpus.kind[i].type) == 0 ? state->free_gpus[i] : 0;
    }
    for (size_t i = 0; i < CRYO_OCCUPANCY_PERIODS; i++)
        most = CRYO_MAX(most, state->max_free_cpus[i]);
    spare.jobs =
        state->free_mem_mb < plan->mem_mb ? 0 : spare.usable / cryo_gpus_total(&plan->gpus);
    spare.cpus = (uint64_t)state->free_cpus / shape->threads * candidate->core_cpus;
    spare.max_cpus = (uint64_t)most / shape->threads * candidate->core_cpus;
    return spare;
}

static bool is_short_of_cpus(const struct cryo_candidate *candidate, struct spare spare,
                             uint64_t wanted)
{
    const uint64_t floor = cryo_times(candidate->rules->floor, spare.gpus);
    const uint64_t share = cryo_candidate_share(candidate, spare.gpus);

    return spare.max_cpus < wanted || spare.max_cpus < CRYO_MIN(floor, share);
}

/* The most CPUs that the job can have on a node without fewer jobs like it starting there. */
static uint64_t max_cpus_on(const struct cryo_candidate *candidate, struct spare spare,
                            uint64_t cpus)
{
    const uint64_t core = candidate->core_cpus;
    const uint64_t jobs = CRYO_MIN(spare.jobs, spare.cpus / cryo_round_up(cpus, core));

    return jobs ? spare.cpus / jobs / core * core : cpus;
}

uint64_t cryo_free_cpus(const struct cryo_plan *plan, uint64_t cpus, uint64_t wanted)
{
    const struct cryo_occupancy *occupancy = plan->context->occupancy;
    const uint64_t gpus = cryo_gpus_total(&plan->gpus);
    uint64_t ready_gpus = 0; /* free ones with enough CPUs beside them */
    uint64_t best = 0;

    for (size_t i = 0; occupancy && i < plan->candidate_count; i++) {
        const struct cryo_candidate *candidate = &plan->candidates[i];
        const size_t *start =
            &occupancy->up_start[candidate->shape - plan->context->cluster->shapes];

        for (size_t at = start[0]; candidate->up_cpus && at < start[1]; at++) {
            const struct spare spare =
                spare_on(plan, candidate, &occupancy->nodes[occupancy->up[at]]);

            if (spare.jobs == 0 || !cryo_node_takes_job(plan, occupancy->up[at]))
                continue;
            if (is_short_of_cpus(candidate, spare, wanted))
                best = CRYO_MAX(best, max_cpus_on(candidate, spare, cpus));
            else if ((ready_gpus += spare.usable) >= plan->context->gpus_just_submitted + gpus)
                return wanted;
        }
    }
    /* With no node short of CPUs, it waits only for GPUs. */
    return best ? CRYO_MIN(best, wanted) : wanted;
}
