/* Keeping a job's memory while its CPUs change. */
#include "filter/plan.h"

static struct cryo_memory default_of(const struct cryo_partition *partition, uint64_t gpus)
{
    if (gpus && partition->def_mem_per_gpu_mb)
        return (struct cryo_memory){CRYO_MEM_PER_GPU, partition->def_mem_per_gpu_mb};
    if (partition->def_mem_per_cpu_mb)
        return (struct cryo_memory){CRYO_MEM_PER_CPU, partition->def_mem_per_cpu_mb};
    return (struct cryo_memory){CRYO_MEM_PER_NODE, partition->def_mem_per_node_mb};
}

struct cryo_memory cryo_memory_on_stock(const struct cryo_plan *plan)
{
    const struct cryo_memory typed = plan->asked->memory;
    struct cryo_gpus gpus;

    cryo_request_all_gpus(plan->asked, &gpus);
    return typed.kind ? typed : default_of(plan->partitions[0], cryo_gpus_total(&gpus));
}

/* Where its partitions' defaults differ it is uncertain, and then the most that any would give. */
struct cryo_memory_need cryo_memory_need(const struct cryo_plan *plan, uint64_t cpus, uint64_t gpus)
{
    const struct cryo_memory typed = plan->asked->memory;
    const uint64_t allocated = cryo_slurm_model_allocated(plan, cpus);
    struct cryo_memory_need need = {.why = "the same total"};
    bool whole_node = false;

    for (size_t i = 0; i < plan->partition_count; i++) {
        const struct cryo_partition *partition = plan->partitions[i];
        const struct cryo_memory memory = typed.kind ? typed : default_of(partition, gpus);
        const bool per_cpu = memory.kind == CRYO_MEM_PER_CPU && memory.mb > 0;
        const uint64_t count = per_cpu ? allocated : memory.kind == CRYO_MEM_PER_GPU ? gpus : 1;
        const uint64_t mb = cryo_times(memory.mb, count);

        need.uncertain |= i > 0 && (mb != need.mb || per_cpu != need.per_cpu);
        need.mb = CRYO_MAX(need.mb, mb);
        need.per_cpu |= per_cpu;
        whole_node |= mb == 0;
        /* Slurm would multiply the CPUs, after the filter, to stay under MaxMemPerCPU. */
        need.restate |=
            per_cpu && partition->max_mem_per_cpu_mb && memory.mb > partition->max_mem_per_cpu_mb;
    }
    if (whole_node)
        need.mb = 0;
    return need;
}

/* Such a job has its node to itself, as an exclusive one does. */
bool cryo_memory_is_all(const struct cryo_plan *plan)
{
    if (plan->mem_mb == 0)
        return plan->site->cluster->counts_memory || plan->asked->memory.kind != CRYO_MEM_DEFAULT;
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (plan->mem_mb >= plan->candidates[i].shape->mem_mb)
            return true;
    return false;
}

/* Such a step has only its own CPUs, and under memory per CPU only their memory. */
static bool has_exact_step(const struct cryo_scan_result *scan_result)
{
    return scan_result->step_is_exact || scan_result->step_cpus_per_task;
}

/*
 * Whether to shape the job as if it ran steps that the scanner did not see. That holds for a mixed
 * script, and for a lane that calls files unless the lane itself shows an exact step.
 */
static bool allows_for_unread_steps(const struct cryo_plan *plan)
{
    return cryo_is_mixed(plan) ||
           (plan->scan_result->mixed_why && !has_exact_step(plan->scan_result));
}

/* Whether $SLURM_MEM_PER_CPU must stay set. */
bool cryo_memory_stays_per_cpu(const struct cryo_plan *plan)
{
    return allows_for_unread_steps(plan) || plan->scan_result->reads_mem_per_cpu ||
           plan->scan_result->step_sets_memory;
}

/* Whether other CPUs would leave the job, or one of its steps, with other memory. */
bool cryo_memory_pins_cpus(const struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    if (plan->scan_result->step_sets_memory)
        return true;
    return need->per_cpu && (need->uncertain || (cryo_memory_stays_per_cpu(plan) &&
                                                 has_exact_step(plan->scan_result)));
}

void cryo_memory_raise_to_type(const struct cryo_plan *plan, struct cryo_memory_need *need)
{
    const struct cryo_job_type *type = cryo_plan_job_type(plan);
    const uint64_t most_mb = type ? cryo_candidates_sizes(plan).most_mem_mb : 0;
    const uint64_t least_mb = type ? CRYO_MIN(type->min_mem_mb, most_mb) : 0;

    if (need->mb == 0 || need->mb >= least_mb || plan->asked->client_waits ||
        plan->scan_result->step_sets_memory || plan->freedom != CRYO_MAY_RESIZE)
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
    plan->mem_mb = need->mb;
    return (need->per_cpu && !need->restate && cryo_slurm_model_exclusive(plan)) ||
           cryo_candidates_narrow(plan, has_memory, need);
}

/* The CPUs that MaxMemPerCPU demands for this much memory. */
uint64_t cryo_memory_cpus(const struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    uint64_t cpus = 0;

    for (size_t i = 0; i < plan->candidate_count && !cryo_slurm_model_exclusive(plan); i++) {
        const uint64_t limit = plan->candidates[i].partition->max_mem_per_cpu_mb;
        const uint64_t needed = limit ? cryo_div_up(need->mb, limit) : 0;

        cpus = CRYO_MAX(cpus, needed);
    }
    return cpus;
}

/* The fewest CPUs that Slurm might allocate for `cpus`, on any of the candidates. */
static uint64_t fewest_allocated(const struct cryo_plan *plan, uint64_t cpus)
{
    uint64_t fewest = UINT64_MAX;

    for (size_t i = 0; i < plan->candidate_count; i++) {
        struct cryo_plan one = *plan;

        one.candidates += i;
        one.candidate_count = 1;

        const uint64_t allocated = cryo_slurm_model_allocated(&one, cpus);
        fewest = CRYO_MIN(fewest, allocated);
    }
    return CRYO_MAX(fewest, 1);
}

/* The total, in the form that keeps the job's variables set. It is rounded up. */
static struct cryo_memory restated(const struct cryo_plan *plan,
                                   const struct cryo_memory_need *need, uint64_t cpus)
{
    const uint64_t gpus = cryo_gpus_total(&plan->gpus);

    if (need->per_cpu && cryo_memory_stays_per_cpu(plan))
        return (struct cryo_memory){CRYO_MEM_PER_CPU,
                                    cryo_div_up(need->mb, fewest_allocated(plan, cpus))};
    if (plan->asked->memory.kind == CRYO_MEM_PER_GPU && gpus)
        return (struct cryo_memory){CRYO_MEM_PER_GPU, cryo_div_up(need->mb, gpus)};
    return (struct cryo_memory){CRYO_MEM_PER_NODE, need->mb};
}

/* Whether rounding up leaves the job within every node that held it. */
bool cryo_memory_can_keep(const struct cryo_plan *plan, const struct cryo_memory_need *need,
                          uint64_t cpus)
{
    const struct cryo_memory memory = restated(plan, need, cpus);
    const uint64_t count = memory.kind == CRYO_MEM_PER_CPU ? cryo_slurm_model_allocated(plan, cpus)
                           : memory.kind == CRYO_MEM_PER_GPU ? cryo_gpus_total(&plan->gpus)
                                                             : 1;
    const uint64_t mb = cryo_times(memory.mb, count);

    return mb <= need->mb || mb <= cryo_candidates_sizes(plan).least_mem_mb;
}

/*
 * Gives the job, which now has cpus_given, the memory that it needs. For the steps that were not
 * read, srun does that, from unraised_cpus.
 */
void cryo_memory_keep(struct cryo_plan *plan, const struct cryo_memory_need *need,
                      uint64_t cpus_before)
{
    const uint64_t cpus = plan->decision->cpus_given;
    const uint64_t allocated_before = cryo_slurm_model_allocated(plan, cpus_before);
    const bool cpus_change = cryo_slurm_model_allocated(plan, cpus) != allocated_before ||
                             fewest_allocated(plan, cpus) != fewest_allocated(plan, cpus_before);

    if (cpus > cpus_before && allows_for_unread_steps(plan))
        plan->decision->unraised_cpus = allocated_before;
    if (need->mb == 0 || !((need->per_cpu && cpus_change) ||
                           (need->restate && cryo_memory_can_keep(plan, need, cpus))))
        return;
    plan->given->memory = restated(plan, need, cpus);
    cryo_plan_why(plan, CRYO_ASPECT_MEMORY, "%s", need->why);
}
