/*
 * A ranked or mixed job keeps its task count. It is kept on one node unless it means to span
 * several; only a plain one is cut so that it fits.
 */
#include <inttypes.h>

#include "filter/plan.h"

struct whole_job {
    struct cryo_gpus gpus;
    uint64_t tasks;
    struct cryo_memory_need memory;
};

/* The most nodes that Slurm might give the job. */
static uint32_t most_nodes(const struct cryo_request *asked)
{
    if (asked->max_nodes)
        return asked->max_nodes;
    if (asked->gpus[CRYO_PER_JOB].kinds) /* Slurm 24.11 adds nodes for --gpus even past -n */
        return UINT32_MAX;
    return asked->tasks_per_node ? cryo_request_nodes(asked) : cryo_request_tasks(asked);
}

static uint64_t tasks_held(const struct cryo_plan *plan, const struct cryo_candidate *candidate,
                           const struct cryo_gpus *gpus)
{
    const uint64_t cpus = cryo_candidate_reach(candidate, plan->asked, gpus);

    return cryo_slurm_model_core_per_task(plan) ? cpus / candidate->core_cpus : cpus;
}

static bool holds_job(const struct cryo_candidate *candidate, const struct cryo_plan *plan,
                      const void *context)
{
    const struct whole_job *job = context;

    return cryo_shape_holds(candidate->shape, &job->gpus) &&
           tasks_held(plan, candidate, &job->gpus) >= job->tasks;
}

static bool span_nodes(struct cryo_plan *plan, const char *why)
{
    for (size_t i = 0; i < plan->candidate_count && !cryo_is_mixed(plan); i++)
        if (!plan->candidates[i].rules->allow_multi_node)
            return cryo_plan_refuse(plan, CRYO_REFUSAL_FORBIDDEN,
                                    "%s, but partition %s allows cryo-EM jobs only one node; ask "
                                    "for -N 1 and no more than a node holds",
                                    why, plan->candidates[i].partition->name);
    return cryo_plan_keep(plan, "it %s", why);
}

static bool refuse_tasks(struct cryo_plan *plan, const struct whole_job *job)
{
    uint64_t most = 0;

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const uint64_t held = tasks_held(plan, &plan->candidates[i], &job->gpus);

        most = CRYO_MAX(most, held);
    }
    return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                            "asks for %" PRIu64
                            " tasks on one node, but a node can give it %" PRIu64
                            "; ask for that many or fewer, or for more nodes",
                            job->tasks, most);
}

/* Returns whether the job belongs on one node, and narrows the candidates to those that hold it. */
static bool fits_one_node(struct cryo_plan *plan, const struct whole_job *job)
{
    const struct cryo_request *asked = plan->asked;
    const bool offers_more = asked->max_nodes > 1 || asked->required.count > 1;

    /* With a range of nodes and no -n, the task count follows the nodes that Slurm finds. */
    if (cryo_request_nodes(asked) > 1 ||
        (asked->max_nodes > 1 && (!asked->tasks || asked->tasks_per_gpu)) ||
        (offers_more && cryo_is_mixed(plan)) || (asked->spreads && job->tasks > 1) ||
        plan->scan_result->step_nodes > 1)
        return span_nodes(plan, "asks for several nodes");
    if (!cryo_candidates_narrow(plan, holds_job, job))
        return asked->max_nodes == 1 && !cryo_is_mixed(plan)
                   ? refuse_tasks(plan, job)
                   : span_nodes(plan, "asks for more tasks or GPUs than one node holds");
    if (asked->max_nodes == 1)
        return cryo_require_memory(plan, &job->memory);
    return cryo_memory_narrow(plan, &job->memory) ||
           span_nodes(plan, "asks for more memory than one node holds");
}

static bool keep_cpus(struct cryo_plan *plan, uint32_t most)
{
    char why[96] = "";

    cryo_append(why, sizeof why, "relies on %" PRIu64 " CPUs, and one node gives %u",
                plan->decision->cpus_asked, most);
    return plan->asked->max_nodes == 1 ? cryo_plan_keep(plan, "it %s", why) : span_nodes(plan, why);
}

/* On one node the job must have the memory of all the nodes that Slurm would have given it. */
static bool pack_memory(struct cryo_plan *plan, struct cryo_memory_need *memory)
{
    const uint32_t nodes = plan->decision->nodes_asked;
    const bool is_all = cryo_memory_is_all(plan);

    if (nodes == 1 || memory->per_cpu ||
        (plan->asked->memory.kind == CRYO_MEM_PER_GPU &&
         !cryo_request_has_gpus_by_node(plan->asked)))
        return true;
    if (memory->mb == 0 || memory->uncertain)
        return !is_all && !memory->uncertain;
    memory->mb = cryo_times(memory->mb - plan->cache_mb, nodes) + plan->cache_mb;
    memory->restate = true;
    return cryo_memory_narrow(plan, memory) && cryo_memory_can_keep(plan, memory, 1);
}

/* The site's minimum for its type, unless steps would each claim it or it would take more CPUs. */
static void raise_memory(struct cryo_plan *plan, struct cryo_memory_need *memory)
{
    struct cryo_memory_need raised = *memory;

    cryo_memory_raise_to_type(plan, &raised);
    if (!plan->scan_result->steps_overlap &&
        cryo_memory_cpus(plan, &raised) <= plan->decision->cpus_asked &&
        cryo_memory_narrow(plan, &raised))
        *memory = raised;
}

/* Whether Slurm itself would never run it, for the CPUs that it wants on one node. */
static bool exceeds_every_node(const struct cryo_plan *plan)
{
    return cryo_request_is_one_node(plan->asked) && !plan->only_up &&
           cryo_plan_sees_every_node(plan) &&
           plan->decision->cpus_asked > cryo_candidates_sizes(plan).most_cpus;
}

static bool pack(struct cryo_plan *plan, struct whole_job *job)
{
    struct cryo_decision *decision = plan->decision;

    plan->cannot_run |= exceeds_every_node(plan);
    plan->gpus = job->gpus;
    for (size_t i = 0; i < plan->candidate_count; i++)
        plan->candidates[i].cpus =
            cryo_candidate_reach(&plan->candidates[i], plan->asked, &job->gpus);
    if (cryo_slurm_model_differs_on_one_node(plan))
        return cryo_plan_keep(plan, CRYO_DIFFERS_ON_ONE_NODE);
    if (cryo_slurm_model_adds_cores(plan))
        return cryo_plan_keep(plan, CRYO_ADDS_CORES);
    if (job->memory.restate)
        return cryo_plan_keep(plan, "MaxMemPerCPU will raise its CPUs");
    decision->nodes_asked = cryo_slurm_model_nodes(plan);
    if (!pack_memory(plan, &job->memory))
        return span_nodes(plan, "asks for more memory in all than one node holds");
    raise_memory(plan, &job->memory);
    if (!cryo_resize_tasks(plan, &job->memory))
        return keep_cpus(plan, cryo_candidates_sizes(plan).most_cpus);
    cryo_memory_keep(plan, &job->memory, decision->cpus_asked);
    /* Without GPUs, nothing is stranded if Slurm spreads its tasks. */
    if (plan->gpus.kinds || job->memory.restate || decision->cpus_given != decision->cpus_asked)
        cryo_plan_one_node(plan, "it fits on one");
    return true;
}

static void note_share(struct cryo_plan *plan, uint64_t gpus)
{
    const uint64_t cpus = plan->decision->cpus_given;
    uint32_t largest = 0;

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const uint32_t share = cryo_candidate_share(&plan->candidates[i], gpus);

        largest = CRYO_MAX(largest, share);
    }
    if (gpus && cpus > largest && !cryo_slurm_model_exclusive(plan) && !cryo_memory_is_all(plan))
        cryo_plan_note(plan, "its %" PRIu64 " CPUs are over the share of %u for %" PRIu64 " GPU%s",
                       cpus, largest, gpus, cryo_plural(gpus));
}

/* Refuses GPUs that Slurm could not give on any number of nodes, and sees to --cryo-min-vram. */
bool cryo_require_ranked_gpus(struct cryo_plan *plan)
{
    struct cryo_gpus whole;

    cryo_request_gpus_on(plan->asked, most_nodes(plan->asked), &plan->gpus);
    if (!cryo_require_gpus(plan))
        return false;
    /* A GPU type is chosen for the node that would hold the whole job, if there is one. */
    cryo_request_gpus_on(plan->asked, cryo_request_nodes(plan->asked), &whole);
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (cryo_shape_holds(plan->candidates[i].shape, &whole))
            plan->gpus = whole;
    return cryo_require_gpus(plan) && cryo_require_vram(plan);
}

bool cryo_shape_ranked(struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    struct cryo_decision *decision = plan->decision;
    const uint32_t nodes = cryo_request_nodes(asked);
    struct whole_job job = {.tasks = cryo_request_tasks_on(asked, 1)};

    if (!cryo_require_ranked_gpus(plan))
        return false;
    cryo_request_gpus_on(plan->given, nodes, &job.gpus);

    const uint64_t gpus = cryo_gpus_total(&job.gpus);
    const uint64_t cpus = cryo_slurm_model_cpus(plan, nodes, gpus);
    decision->cpus_given = decision->cpus_asked = cryo_times(cpus, nodes);
    if (gpus == 0 && decision->ranked)
        return cryo_plan_keep(plan, "it has ranks and no GPUs");
    if (asked->overcommit) /* on exactly one node, Slurm would want a CPU for each task after all */
        return cryo_plan_keep(plan, "it keeps its tasks and overcommits its CPUs");
    job.memory = cryo_memory_need(plan, cpus, gpus);
    if (asked->memory.kind == CRYO_MEM_PER_NODE && !cryo_require_memory(plan, &job.memory))
        return false;
    if (!fits_one_node(plan, &job) || !pack(plan, &job))
        return false;
    note_share(plan, gpus);
    return true;
}
