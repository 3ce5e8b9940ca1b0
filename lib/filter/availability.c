/* Which candidates could start a job: nodes that are up and not reserved, in partitions that let it
 * in. */
#include "filter/plan.h"

/* The longest that the job may run. */
static uint32_t minutes_of(const struct cryo_plan *plan)
{
    uint32_t minutes = plan->asked->minutes;

    for (size_t i = 0; !plan->asked->minutes && i < plan->partition_count; i++)
        minutes = CRYO_MAX(minutes, plan->partitions[i]->default_minutes);
    return minutes;
}

/* Whether a reservation that begins in so many minutes is in this job's way. */
static bool meets(const struct cryo_plan *plan, uint32_t starts_in_min)
{
    return starts_in_min != CRYO_FOREVER && !plan->reservation && starts_in_min <= minutes_of(plan);
}

bool cryo_node_takes_job(const struct cryo_plan *plan, size_t node)
{
    const struct cryo_occupancy *occupancy = plan->site->occupancy;
    const struct cryo_node_use *use = occupancy ? &occupancy->nodes[node] : NULL;

    return !(use && (use->down || meets(plan, use->whole_reserved_in_min))) &&
           cryo_node_is_allowed(plan, node);
}

/* The most CPUs, less those reserved for others, on a node of this kind that could start the job.
 */
static uint32_t up_cpus_of(const struct cryo_plan *plan, const struct cryo_candidate *candidate)
{
    const struct cryo_occupancy *occupancy = plan->site->occupancy;
    const struct cryo_shape *shape = candidate->shape;
    uint32_t most = 0;

    if (!occupancy)
        return candidate->cpus;

    const size_t *start = &occupancy->up_start[shape - plan->site->cluster->shapes];
    for (size_t i = start[0]; i < start[1] && most < shape->cpus; i++) {
        const struct cryo_node_use *use = &occupancy->nodes[occupancy->up[i]];
        const uint32_t left =
            shape->cpus - (meets(plan, use->cores_reserved_in_min) ? use->reserved_cpus : 0);

        if (left > most && cryo_node_takes_job(plan, occupancy->up[i]))
            most = left;
    }
    return most == shape->cpus
               ? candidate->cpus
               : CRYO_MIN(most / shape->threads * candidate->core_cpus, candidate->cpus);
}

/* Slurm accepts a job that only one of its partitions lets in. */
static bool surely_admits(const struct cryo_plan *plan, const struct cryo_partition *partition)
{
    for (size_t gate = 0; gate < CRYO_GATE_COUNT; gate++)
        if (gate != CRYO_GATE_QOS && partition->gates[gate])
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

static bool can_start(const struct cryo_candidate *candidate, uint64_t cpus)
{
    return candidate->up_cpus > 0 && CRYO_MIN(candidate->up_cpus, candidate->cpus) >= cpus;
}

bool cryo_candidates_can_start(const struct cryo_plan *plan, uint64_t cpus)
{
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (can_start(&plan->candidates[i], cpus))
            return true;
    return false;
}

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
