/* Predicts the CPUs and nodes that Slurm would give a request, and where -N1 would change that. */
#include "filter/plan.h"

bool cryo_slurm_model_exclusive(const struct cryo_plan *plan)
{
    for (size_t i = 0; i < plan->partition_count; i++)
        if (!plan->partitions[i]->exclusive)
            return plan->asked->exclusive;
    return true;
}

bool cryo_slurm_model_core_per_task(const struct cryo_plan *plan)
{
    const uint32_t requested = plan->asked->tasks_per_core;

    return requested ? requested == 1 : plan->context->cluster->one_task_per_core;
}

/* Under -N1, tasks can get less than their --mincpus, and Slurm 24.11 refuses it with --gpus. */
static bool mincpus_may_fail(const struct cryo_plan *plan, uint64_t for_gpus)
{
    const struct cryo_request *asked = plan->asked;

    return asked->cpus_per_node > CRYO_MAX(cryo_request_task_cpus(asked), for_gpus) &&
           (cryo_keeps_tasks(plan) || asked->gpus[CRYO_PER_JOB].kinds);
}

/* Under -N1, Slurm can refuse CPUs that go with each GPU, unless they plainly fit beside it. */
static bool cpus_of_gpus_may_fail(const struct cryo_plan *plan, uint64_t for_gpus)
{
    const struct cryo_request *asked = plan->asked;
    const uint64_t gpus = cryo_gpus_total(&plan->gpus);

    if (for_gpus && (asked->enforce_binding || asked->threads_per_core))
        return true;
    if (!asked->gpus[CRYO_PER_JOB].kinds || !(for_gpus || asked->tasks_per_gpu))
        return false;
    if (for_gpus && for_gpus < cryo_request_tasks(asked))
        return true;

    const uint64_t cpus =
        CRYO_MIN(plan->decision->cpus_asked, cryo_candidates_sizes(plan).max_cpus);
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (cpus > cryo_candidate_share(&plan->candidates[i], gpus))
            return true;
    return false;
}

/*
 * Under -N1, Slurm 22.05 can come up one CPU short, and refuse a GPU job, if its tasks share cores
 * and leave no thread spare: -n2 -c5 on cores of two threads.
 */
static bool miscounts_threads(const struct cryo_plan *plan, uint64_t tasks, uint64_t per_task)
{
    const uint32_t threads = cryo_candidates_sizes(plan).core_cpus;

    return plan->gpus.kinds && !cryo_slurm_model_core_per_task(plan) && tasks > 1 && per_task > 1 &&
           per_task % threads != 0 && cryo_times(tasks, per_task) % threads != 1;
}

/* The most CPUs for each task that stay within `total` as Slurm allocates them, and at least 1. */
uint32_t cryo_slurm_model_cpus_per_task(const struct cryo_plan *plan, uint64_t tasks,
                                        uint64_t total)
{
    uint64_t cpus = total / tasks;

    if (cryo_slurm_model_core_per_task(plan) || miscounts_threads(plan, tasks, cpus))
        cpus -= cpus % cryo_candidates_sizes(plan).core_cpus;
    return (uint32_t)CRYO_MAX(cpus, 1);
}

/* Whether a job that keeps its tasks might be refused, or get fewer CPUs, once put on one node. */
bool cryo_slurm_model_differs_on_one_node(const struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    const uint64_t for_gpus = cryo_times(asked->cpus_per_gpu, cryo_gpus_total(&plan->gpus));

    /* Each release lays these out in its own way. */
    if (asked->tasks_per_socket || (asked->tasks && asked->tasks < asked->tasks_per_node))
        return true;
    return asked->max_nodes != 1 &&
           (mincpus_may_fail(plan, for_gpus) || cpus_of_gpus_may_fail(plan, for_gpus) ||
            miscounts_threads(plan, cryo_request_tasks(asked), asked->cpus_per_task));
}

static uint32_t default_cpus_per_gpu(const struct cryo_plan *plan)
{
    uint32_t largest = 0;

    for (size_t i = 0; i < plan->partition_count; i++)
        largest = CRYO_MAX(largest, plan->partitions[i]->def_cpus_per_gpu);
    return largest;
}

/* The CPUs on one of the request's nodes, which has that many GPUs. */
uint64_t cryo_slurm_model_cpus(const struct cryo_plan *plan, const struct cryo_request *request,
                               uint32_t nodes, uint64_t gpus)
{
    const uint64_t tasks = request->overcommit ? 1 : cryo_request_tasks_on(request, nodes);
    const bool default_applies = !request->tasks_per_gpu && !request->cpus_per_task;
    const uint64_t per_gpu = request->cpus_per_gpu ? request->cpus_per_gpu
                             : default_applies     ? default_cpus_per_gpu(plan)
                                                   : 0;
    uint64_t per_task = CRYO_MAX(request->cpus_per_task, 1);

    if (tasks > 1 && cryo_slurm_model_core_per_task(plan))
        per_task = cryo_round_up(per_task, cryo_candidates_sizes(plan).core_cpus);

    const uint64_t for_gpus = cryo_times(per_gpu, gpus);
    const uint64_t least = CRYO_MAX(for_gpus, request->cpus_per_node);
    return CRYO_MAX(tasks * per_task, least);
}

/*
 * With enforce-binding, Slurm 24.11 and later give a job all the free cores beside its GPUs, and
 * their memory, unless its tasks per node are fixed. Any change would take those away.
 */
bool cryo_slurm_model_adds_cores(const struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    const bool is_loose = !asked->tasks || (asked->tasks > 1 && asked->max_nodes != 1);

    return plan->context->cluster->steps_inherit_c && asked->enforce_binding && plan->gpus.kinds &&
           !asked->cpus_per_gpu && !asked->tasks_per_node && is_loose &&
           plan->decision->cpus_asked <= cryo_candidates_sizes(plan).max_cpus;
}

/* The fewest nodes that hold its tasks. A task cannot span nodes. */
uint32_t cryo_slurm_model_nodes(const struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    const struct cryo_sizes sizes = cryo_candidates_sizes(plan);
    const uint64_t unit = cryo_slurm_model_core_per_task(plan) ? sizes.core_cpus : 1;
    const uint64_t per_node =
        sizes.max_cpus / cryo_round_up(CRYO_MAX(asked->cpus_per_task, 1), unit);
    const uint64_t by_cpus =
        per_node && !asked->overcommit ? cryo_div_up(cryo_request_tasks(asked), per_node) : 1;
    const uint64_t allowed = asked->max_nodes ? CRYO_MIN(by_cpus, asked->max_nodes) : by_cpus;

    return (uint32_t)CRYO_MAX(allowed, cryo_request_nodes(asked));
}

/* Slurm hands out whole cores, sockets or nodes, and counts memory per CPU on all of them. */
uint64_t cryo_slurm_model_allocated(const struct cryo_plan *plan, uint64_t cpus)
{
    const struct cryo_sizes sizes = cryo_candidates_sizes(plan);
    uint32_t unit = sizes.core_cpus;

    if (cryo_slurm_model_exclusive(plan))
        unit = sizes.max_cpus;
    else if (plan->context->cluster->whole_sockets)
        for (size_t i = 0; i < plan->candidate_count; i++)
            unit =
                CRYO_MAX(unit, plan->candidates[i].node_cpus / plan->candidates[i].shape->sockets);
    return cryo_round_up(cpus, unit);
}
