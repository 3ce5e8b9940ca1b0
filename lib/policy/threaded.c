/* A threaded job is one process: one node, one task, and its CPUs as threads. */
#include <inttypes.h>

#include "policy/plan.h"

/* One node's part of what was asked. */
struct part {
    uint64_t cpus;
    uint64_t gpus;
    struct cryo_memory_need memory;
};

/* Memory per CPU that one node cannot hold shrinks to the node's; any other kind is refused. */
static bool fit_memory(struct cryo_plan *plan, struct cryo_memory_need *memory)
{
    const uint64_t most_mb = cryo_candidates_limits(plan).most_mem_mb;

    if (memory->per_cpu && memory->mb > most_mb) {
        if (plan->asked->client_waits || plan->findings->reads_mem_per_cpu)
            return cryo_plan_keep(plan, "its steps rely on more memory than one node has");
        memory->mb = most_mb;
        memory->restate = true;
        memory->why = "all that a node has";
    }
    if (!cryo_require_memory(plan, memory))
        return false;
    cryo_memory_raise_to_type(plan, memory);
    return cryo_memory_narrow(plan, memory);
}

/* The CPUs that the script's srun lines need, or as many of them as the job asked for. */
static uint64_t cpus_for_steps(const struct cryo_plan *plan)
{
    const struct cryo_findings *findings = plan->findings;
    const uint64_t inherited = (uint64_t)findings->step_tasks * plan->asked->cpus_per_task;
    uint64_t cpus = CRYO_MAX(findings->step_cpus, findings->step_cpus_per_task);

    if (findings->step_inherits_cpus)
        cpus = CRYO_MAX(cpus, inherited);
    return findings->step_size_unknown ? plan->decision->cpus_asked
                                       : CRYO_MIN(cpus, plan->decision->cpus_asked);
}

static void raise_to(struct cryo_plan *plan, uint64_t *cpus, uint64_t least, const char *why)
{
    if (*cpus >= least)
        return;
    *cpus = least;
    cryo_plan_why(plan, CRYO_ASPECT_CPUS, why);
}

/* The ratio's CPUs, within a node, but never under a count that the job relies on. */
static uint64_t choose_cpus(struct cryo_plan *plan, const struct part *part, uint64_t most)
{
    if (plan->asked->client_waits ||
        (part->memory.per_cpu && (plan->findings->reads_mem_per_cpu || part->memory.uncertain)))
        return part->cpus;

    const uint64_t threads = CRYO_MIN(plan->findings->threads, part->cpus);
    uint64_t cpus = cryo_ratio_cpus(plan, part->cpus);

    raise_to(plan, &cpus, threads, "the threads that it starts");
    if (plan->asked->gpus[CRYO_PER_SOCKET].kinds)
        raise_to(plan, &cpus,
                 (uint64_t)plan->asked->sockets_per_node * cryo_candidates_limits(plan).core_cpus,
                 "a core on each of its sockets");
    if (cpus > most) {
        cpus = most;
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "all that it can have on a node");
    }
    raise_to(plan, &cpus, cryo_memory_cpus(plan, &part->memory), "MaxMemPerCPU");
    raise_to(plan, &cpus, cpus_for_steps(plan), "what its srun asks for");
    return cpus;
}

static void fold_gpus(struct cryo_plan *plan)
{
    struct cryo_gpus *scopes = plan->given->gpus;

    scopes[CRYO_PER_TASK].kinds = 0;
    if (scopes[CRYO_PER_JOB].kinds)
        scopes[CRYO_PER_JOB] = plan->gpus;
    else if (!scopes[CRYO_PER_SOCKET].kinds)
        scopes[CRYO_PER_NODE] = plan->gpus;
    if (cryo_request_nodes(plan->asked) > 1)
        cryo_plan_why(plan, CRYO_ASPECT_GPUS, "one node's part");
}

/* The fold: tasks become threads. */
static void fold(struct cryo_plan *plan, uint32_t cpus)
{
    const struct cryo_findings *findings = plan->findings;
    const bool steps_divide = cryo_steps_divide(findings);
    struct cryo_request *given = plan->given;

    given->tasks = 1;
    given->tasks_per_node = given->tasks_per_node && !steps_divide && findings->step_tasks <= 1;
    given->tasks_per_socket = given->tasks_per_gpu = 0;
    /* From Slurm 23.11 a step inherits -c, which an `srun -n4` would then need four times. */
    plan->decision->hides_cpus = steps_divide && !given->cpus_per_task;
    given->cpus_per_node = given->cpus_per_task = cpus;
    given->cpus_per_gpu = 0;
    cryo_plan_why(plan, CRYO_ASPECT_TASKS, "one process");
    fold_gpus(plan);
}

static bool asks_per_gpu(const struct cryo_request *request)
{
    return request->cpus_per_gpu || request->tasks_per_gpu || request->gpus[CRYO_PER_TASK].kinds;
}

bool cryo_shape_threaded(struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    struct cryo_decision *decision = plan->decision;
    const uint32_t nodes = cryo_request_nodes(asked);
    struct part part;

    cryo_request_gpus_on(asked, nodes, &plan->gpus);
    if (!cryo_require_gpus(plan) || !cryo_require_vram(plan))
        return false;
    for (size_t i = 0; i < plan->candidate_count; i++)
        plan->candidates[i].cpus = cryo_candidate_reach(&plan->candidates[i], asked, &plan->gpus);

    part.gpus = cryo_gpus_total(&plan->gpus);
    part.cpus = cryo_stock_cpus(plan, nodes, part.gpus);
    part.memory = cryo_memory_need(plan, part.cpus, part.gpus);
    decision->cpus_given = decision->cpus_asked = cryo_times(part.cpus, nodes);
    if (!fit_memory(plan, &part.memory))
        return false;
    if (plan->findings->step_nodes > 1 || (asked->client_waits && nodes > 1))
        return cryo_plan_keep(plan, "its srun asks for several nodes, but it can use only one");

    if (asked->client_waits && cryo_stock_needs_node_range(asked))
        return cryo_plan_keep(plan, "Slurm may refuse --gpus with its --mincpus on one node");

    if (nodes > 1)
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "one node's part");
    const uint64_t most = cryo_candidates_limits(plan).most_cpus;
    const uint64_t cpus = choose_cpus(plan, &part, most);
    if (cpus > most)
        return cryo_plan_keep(plan, "it relies on %" PRIu64 " CPUs, and one node gives %" PRIu64,
                              cpus, most);

    /* Slurm often gives one task less than its --mincpus, so that too is restated as -c. */
    const bool is_folded = cryo_request_tasks_on(asked, 1) == 1 && asked->max_nodes <= 1 &&
                           asked->cpus_per_node <= CRYO_MAX(asked->cpus_per_task, 1);
    const bool folds = !asked->client_waits && (!is_folded || cpus != part.cpus);
    if (folds && plan->findings->reads_per_gpu && asks_per_gpu(asked))
        return cryo_plan_keep(plan, "its script reads a per-GPU variable that one task would lack");
    if (folds)
        fold(plan, (uint32_t)cpus);
    else if (cryo_request_tasks(asked) > 1)
        cryo_plan_note(plan, "srun or salloc keeps its own task count, but it needs only one");
    else if (asked->cpus_per_task && !asked->client_waits)
        plan->given->tasks = 1; /* or srun would start a copy for every -c CPUs on a whole node */

    decision->cpus_given = cpus;
    part.memory.restate &= !asked->client_waits && !plan->findings->reads_mem_per_cpu;
    cryo_memory_keep(plan, &part.memory,
                     cryo_stock_allocated(plan, cpus) != cryo_stock_allocated(plan, part.cpus));
    cryo_plan_one_node(plan, "it cannot use more");
    return true;
}
