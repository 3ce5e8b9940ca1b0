/* A RAM cache is charged to the job, so its size is added to the request before any other rule. */
#include "filter/plan.h"

/* Memory stays per CPU if the script, srun or salloc relies on that, or the job may span nodes. */
static bool stays_per_cpu(const struct cryo_plan *plan)
{
    return cryo_keeps_tasks(plan) || plan->asked->client_waits || cryo_memory_stays_per_cpu(plan);
}

static struct cryo_memory add_memory(const struct cryo_plan *plan, struct cryo_memory_need need,
                                     uint64_t cpus, uint64_t gpus, uint64_t more_mb)
{
    const struct cryo_memory requested = plan->asked->memory;
    const uint64_t allocated = cryo_slurm_model_allocated(plan, cpus);

    if (stays_per_cpu(plan) && need.per_cpu) {
        const uint64_t on_node = CRYO_MIN(allocated, cryo_candidates_sizes(plan).max_cpus);

        return (struct cryo_memory){CRYO_MEM_PER_CPU, cryo_div_up(need.mb, allocated) +
                                                          cryo_div_up(more_mb, on_node)};
    }
    if (requested.kind == CRYO_MEM_PER_GPU && gpus)
        return (struct cryo_memory){CRYO_MEM_PER_GPU, requested.mb + cryo_div_up(more_mb, gpus)};
    return (struct cryo_memory){CRYO_MEM_PER_NODE, need.mb + more_mb};
}

static bool refuse(struct cryo_plan *plan, uint64_t own_mb, uint64_t max_mb)
{
    char beside[64] = "";

    if (own_mb)
        cryo_append(beside, sizeof beside, " beside %s of memory", cryo_show_size(own_mb).text);
    return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                            "asks for a RAM cache of %s%s, but the most that a node can give it is "
                            "%s; ask for less, or use --cryo-cache=ssd",
                            cryo_show_size(plan->options->cache_mb).text, beside,
                            cryo_show_size(max_mb).text);
}

bool cryo_reserve_cache(struct cryo_plan *plan, struct cryo_request *raised)
{
    const uint64_t cache_mb = plan->options->cache_mb;
    const uint32_t nodes = cryo_request_nodes(plan->asked);

    cryo_request_gpus_on(plan->asked, nodes, &plan->gpus);

    const uint64_t gpus = cryo_gpus_total(&plan->gpus);
    const uint64_t cpus = cryo_slurm_model_cpus(plan, plan->asked, nodes, gpus);
    struct cryo_memory_need need = cryo_memory_need(plan, plan->asked->memory, cpus, gpus);
    uint64_t max_mb = 0;

    for (size_t i = 0; i < plan->candidate_count; i++)
        if (cryo_keeps_tasks(plan) || cryo_shape_holds(plan->candidates[i].shape, &plan->gpus))
            max_mb = CRYO_MAX(max_mb, cryo_candidate_mem_mb(&plan->candidates[i]));
    if (max_mb == 0) /* a later rule refuses its GPUs */
        return true;

    /* Memory per CPU that no node holds is spread or shrunk by the later rules. */
    const bool is_flexible = need.mb == 0 || (need.per_cpu && need.mb > max_mb);
    if (cache_mb >= max_mb || (!is_flexible && need.mb + cache_mb > max_mb && !need.per_cpu))
        return refuse(plan, is_flexible ? 0 : need.mb, max_mb);
    plan->decision->holds_cache = true;
    if (need.mb == 0 || (is_flexible && !cryo_keeps_tasks(plan)))
        return true;
    if (!cryo_keeps_tasks(plan) && need.mb + cache_mb > max_mb)
        return refuse(plan, need.mb, max_mb);

    struct cryo_memory_need for_type = need;
    if (nodes == 1 && !plan->scan_result->steps_overlap)
        cryo_memory_raise_to_type(plan, &for_type);
    const uint64_t for_type_mb =
        for_type.mb > need.mb ? CRYO_MIN(for_type.mb, max_mb - cache_mb) : need.mb;
    raised->memory =
        add_memory(plan, need, cpus, gpus, CRYO_MAX(for_type_mb, need.mb) - need.mb + cache_mb);
    *plan->given = *raised;
    plan->asked = raised;
    plan->cache_mb = cache_mb;
    return true;
}

/* Every node needs the whole cache. Memory per CPU or GPU gives that only if spread evenly. */
bool cryo_require_whole_cache(struct cryo_plan *plan)
{
    const struct cryo_request *given = plan->given;
    const bool tasks_are_even =
        given->tasks_per_node && cryo_request_tasks(given) % given->tasks_per_node == 0;
    const bool one_task_each = cryo_request_tasks(given) == cryo_request_nodes(given);
    const bool is_even =
        given->memory.kind == CRYO_MEM_PER_NODE ||
        (given->memory.kind == CRYO_MEM_PER_GPU && cryo_request_has_gpus_by_node(given)) ||
        ((tasks_are_even || one_task_each) && !given->gpus[CRYO_PER_JOB].kinds);

    return plan->cache_mb == 0 || is_even || cryo_request_is_one_node(given) ||
           cryo_plan_refuse(
               plan, CRYO_REFUSAL_BAD_OPTION,
               "asks for a RAM cache of %s on each node, but its memory depends on its "
               "tasks, which Slurm may spread unevenly; add -N 1, --ntasks-per-node "
               "or --mem",
               cryo_show_size(plan->cache_mb).text);
}
