/* Keeps a job's total memory the same while its CPUs change. */
#include "filter/plan.h"

static struct cryo_memory default_of(const struct cryo_partition *partition, uint64_t gpus)
{
    if (gpus && partition->def_mem_per_gpu_mb)
        return (struct cryo_memory){CRYO_MEM_PER_GPU, partition->def_mem_per_gpu_mb};
    if (partition->def_mem_per_cpu_mb)
        return (struct cryo_memory){CRYO_MEM_PER_CPU, partition->def_mem_per_cpu_mb};
    return (struct cryo_memory){CRYO_MEM_PER_NODE, partition->def_mem_per_node_mb};
}

static uint64_t total_mb(struct cryo_memory memory, uint64_t cpus, uint64_t gpus)
{
    return cryo_times(memory.mb, memory.kind == CRYO_MEM_PER_CPU   ? cpus
                                 : memory.kind == CRYO_MEM_PER_GPU ? gpus
                                                                   : 1);
}

struct cryo_memory cryo_memory_unfiltered(const struct cryo_plan *plan)
{
    const struct cryo_memory requested = plan->asked->memory;
    struct cryo_gpus gpus;

    cryo_request_all_gpus(plan->asked, &gpus);
    return requested.kind ? requested : default_of(plan->partitions[0], cryo_gpus_total(&gpus));
}

/* The memory that Slurm would give on one node, for so many CPUs and GPUs. */
struct cryo_memory_need cryo_memory_need(const struct cryo_plan *plan, struct cryo_memory requested,
                                         uint64_t cpus, uint64_t gpus)
{
    const uint64_t allocated = cryo_slurm_model_allocated(plan, cpus);
    struct cryo_memory_need need = {.why = "its total memory stays the same"};
    bool whole_node = false;

    for (size_t i = 0; i < plan->partition_count; i++) {
        const struct cryo_partition *partition = plan->partitions[i];
        const struct cryo_memory memory = requested.kind ? requested : default_of(partition, gpus);
        const bool per_cpu = memory.kind == CRYO_MEM_PER_CPU && memory.mb > 0;
        const uint64_t mb = total_mb(memory, allocated, gpus);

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

/* A job with all of a node's memory has the node to itself, as an exclusive one does. */
bool cryo_memory_is_all(const struct cryo_plan *plan)
{
    if (plan->mem_mb == 0)
        return plan->context->cluster->counts_memory ||
               plan->asked->memory.kind != CRYO_MEM_DEFAULT;
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (plan->mem_mb >= plan->candidates[i].shape->mem_mb)
            return true;
    return false;
}

/* Whether more nodes would bring the job more memory. */
bool cryo_memory_grows_with_nodes(const struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    return !need->per_cpu && (plan->asked->memory.kind != CRYO_MEM_PER_GPU ||
                              cryo_request_has_gpus_by_node(plan->asked));
}

/* An exact step gets only its own CPUs, and under --mem-per-cpu only their memory. */
static bool has_exact_step(const struct cryo_scan_result *scan_result)
{
    return scan_result->step_is_exact || scan_result->step_cpus_per_task;
}

/* True for a mixed script, and for a lane that calls files unless it shows an exact step. */
static bool may_run_unscanned_steps(const struct cryo_plan *plan)
{
    return cryo_is_mixed(plan) ||
           (plan->scan_result->mixed_why && !has_exact_step(plan->scan_result));
}

/* Whether $SLURM_MEM_PER_CPU must stay set. */
bool cryo_memory_stays_per_cpu(const struct cryo_plan *plan)
{
    return may_run_unscanned_steps(plan) || plan->scan_result->reads_mem_per_cpu ||
           plan->scan_result->step_sets_memory;
}

/* Whether changing the CPUs would change the memory of the job or of one of its steps. */
bool cryo_memory_locks_cpus(const struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    if (plan->scan_result->step_sets_memory)
        return true;
    return need->per_cpu && (need->uncertain || (cryo_memory_stays_per_cpu(plan) &&
                                                 has_exact_step(plan->scan_result)));
}

void cryo_memory_raise_to_type(const struct cryo_plan *plan, struct cryo_memory_need *need)
{
    const struct cryo_job_type *type = cryo_plan_job_type(plan);
    const uint64_t max_mb = type ? cryo_candidates_sizes(plan).max_mem_mb : 0;
    const uint64_t min_mb = type ? CRYO_MIN(type->min_mem_mb, max_mb) : 0;

    if (need->mb == 0 || need->mb >= min_mb || plan->asked->client_waits ||
        plan->scan_result->step_sets_memory || plan->allowed_changes != CRYO_MAY_RESIZE)
        return;
    need->mb = min_mb;
    need->restate = true;
    need->why = "the site's minimum for its job type";
}

static bool has_memory(const struct cryo_plan *plan, const struct cryo_candidate *candidate)
{
    return cryo_candidate_mem_mb(candidate) >= plan->mem_mb;
}

/* Memory per CPU on an exclusive node follows the node's size, and so rules no node out. */
bool cryo_memory_narrow(struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    plan->mem_mb = need->mb;
    return (need->per_cpu && !need->restate && cryo_slurm_model_exclusive(plan)) ||
           cryo_candidates_narrow(plan, has_memory);
}

/* The CPUs that MaxMemPerCPU demands for this much memory. */
uint64_t cryo_memory_cpus(const struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    uint64_t cpus = 0;

    for (size_t i = 0; i < plan->candidate_count && !cryo_slurm_model_exclusive(plan); i++) {
        const uint64_t limit = plan->candidates[i].partition->max_mem_per_cpu_mb;

        if (limit)
            cpus = CRYO_MAX(cpus, cryo_div_up(need->mb, limit));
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
        fewest = CRYO_MIN(fewest, cryo_slurm_model_allocated(&one, cpus));
    }
    return CRYO_MAX(fewest, 1);
}

/* The total as a request, rounded up, in the form that keeps the job's SLURM_MEM_* variable set. */
static struct cryo_memory restate(const struct cryo_plan *plan, const struct cryo_memory_need *need,
                                  uint64_t cpus)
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
    const uint64_t mb = total_mb(restate(plan, need, cpus), cryo_slurm_model_allocated(plan, cpus),
                                 cryo_gpus_total(&plan->gpus));

    return mb <= need->mb || mb <= cryo_candidates_sizes(plan).min_mem_mb;
}

/*
 * Rewrites the job's memory now that it has cpus_given. The SPANK plugin does the same in srun for
 * steps that were not scanned, using unraised_cpus.
 */
void cryo_memory_keep(struct cryo_plan *plan, const struct cryo_memory_need *need,
                      uint64_t cpus_before)
{
    const uint64_t cpus = plan->decision->cpus_given;
    const uint64_t allocated_before = cryo_slurm_model_allocated(plan, cpus_before);
    const bool cpus_change = cryo_slurm_model_allocated(plan, cpus) != allocated_before ||
                             fewest_allocated(plan, cpus) != fewest_allocated(plan, cpus_before);

    if (cpus > cpus_before && may_run_unscanned_steps(plan))
        plan->decision->unraised_cpus = allocated_before;
    if (need->mb == 0 || !((need->per_cpu && cpus_change) ||
                           (need->restate && cryo_memory_can_keep(plan, need, cpus))))
        return;
    plan->given->memory = restate(plan, need, cpus);
    cryo_plan_why(plan, CRYO_ASPECT_MEMORY, "%s", need->why);
}
