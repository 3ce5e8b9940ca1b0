/* Keeping a job's memory while its CPUs change. */
#include "policy/plan.h"

static struct cryo_memory default_of(const struct cryo_partition *partition, uint64_t gpus)
{
    if (gpus && partition->def_mem_per_gpu_mb)
        return (struct cryo_memory){CRYO_MEM_PER_GPU, partition->def_mem_per_gpu_mb};
    if (partition->def_mem_per_cpu_mb)
        return (struct cryo_memory){CRYO_MEM_PER_CPU, partition->def_mem_per_cpu_mb};
    return (struct cryo_memory){CRYO_MEM_PER_NODE, partition->def_mem_per_node_mb};
}

/* Across several partitions it is the most that any of them would have given. */
struct cryo_memory_need cryo_memory_need(const struct cryo_plan *plan, uint64_t cpus, uint64_t gpus)
{
    const struct cryo_memory typed = plan->asked->memory;
    const uint64_t allocated = cryo_stock_allocated(plan, cpus);
    struct cryo_memory_need need = {.why = "the same total"};
    bool whole_node = false;

    for (size_t i = 0; i < plan->partition_count; i++) {
        const struct cryo_partition *partition = plan->partitions[i];
        const struct cryo_memory memory = typed.kind ? typed : default_of(partition, gpus);
        const bool per_cpu = memory.kind == CRYO_MEM_PER_CPU && memory.mb > 0;
        const uint64_t count = per_cpu ? allocated : memory.kind == CRYO_MEM_PER_GPU ? gpus : 1;
        const uint64_t mb = cryo_times(memory.mb, count);

        need.mb = CRYO_MAX(need.mb, mb);
        need.per_cpu |= per_cpu;
        whole_node |= mb == 0;
        /* Slurm would multiply the CPUs, after the filter, to stay under MaxMemPerCPU. */
        need.restate |=
            per_cpu && partition->max_mem_per_cpu_mb && memory.mb > partition->max_mem_per_cpu_mb;
    }
    need.uncertain = whole_node && need.per_cpu;
    if (whole_node)
        need.mb = 0;
    return need;
}

void cryo_memory_raise_to_type(const struct cryo_plan *plan, struct cryo_memory_need *need)
{
    const struct cryo_job_type *type = cryo_plan_job_type(plan);
    const uint64_t most_mb = type ? cryo_candidates_limits(plan).most_mem_mb : 0;
    const uint64_t least_mb = type ? CRYO_MIN(type->min_mem_mb, most_mb) : 0;

    if (need->mb == 0 || need->mb >= least_mb || plan->asked->client_waits ||
        plan->findings->reads_mem_per_cpu || plan->findings->reads_per_gpu)
        return;
    need->mb = least_mb;
    need->restate = true;
    need->why = "the site's minimum for its job type";
}

static bool has_memory(const struct cryo_candidate *candidate, const struct cryo_plan *plan,
                       const void *need)
{
    (void)plan;
    return cryo_candidate_mem_mb(candidate) >= ((const struct cryo_memory_need *)need)->mb;
}

/* Memory per CPU on an exclusive node follows the node's size, and so rules no node out. */
bool cryo_memory_narrow(struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    return (need->per_cpu && !need->restate && cryo_stock_exclusive(plan)) ||
           cryo_candidates_narrow(plan, has_memory, need);
}

/* The CPUs that MaxMemPerCPU demands for this much memory. */
uint64_t cryo_memory_cpus(const struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    uint64_t cpus = 0;

    for (size_t i = 0; i < plan->candidate_count && !cryo_stock_exclusive(plan); i++) {
        const uint64_t limit = plan->candidates[i].partition->max_mem_per_cpu_mb;
        const uint64_t needed = limit ? cryo_div_up(need->mb, limit) : 0;

        cpus = CRYO_MAX(cpus, needed);
    }
    return cpus;
}

void cryo_memory_keep(struct cryo_plan *plan, const struct cryo_memory_need *need, bool cpus_change)
{
    if (need->mb == 0 || !(need->restate || (need->per_cpu && cpus_change)))
        return;
    plan->given->memory = (struct cryo_memory){CRYO_MEM_PER_NODE, need->mb};
    cryo_plan_why(plan, CRYO_ASPECT_MEMORY, need->why);
}
