/* Rule 1: a threaded job is one process, so it gets one node and one task with all of its CPUs. */
#include <inttypes.h>

#include "filter/plan.h"

/* What the job asked for on each of its nodes. */
struct per_node {
    uint64_t cpus;
    uint64_t gpus;
    struct cryo_memory_need memory;
};

/* Memory per CPU that one node cannot hold shrinks to the node's; any other kind is refused. */
static bool fit_memory(struct cryo_plan *plan, struct cryo_memory_need *memory)
{
    const uint64_t max_mb = cryo_candidates_sizes(plan).max_mem_mb;

    if (memory->per_cpu && memory->mb > max_mb) {
        if (plan->asked->client_waits || cryo_memory_stays_per_cpu(plan))
            return cryo_plan_leave(plan, "its steps rely on more memory than one node has");
        memory->mb = max_mb;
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
    const struct cryo_scan_result *scan_result = plan->scan_result;
    const uint64_t inherited = (uint64_t)scan_result->step_tasks * plan->asked->cpus_per_task;
    uint64_t cpus = CRYO_MAX(scan_result->step_cpus, scan_result->step_cpus_per_task);

    if (scan_result->step_inherits_cpus)
        cpus = CRYO_MAX(cpus, inherited);
    return scan_result->step_size_unknown ? plan->decision->cpus_asked
                                          : CRYO_MIN(cpus, plan->decision->cpus_asked);
}

static void raise_to(struct cryo_plan *plan, uint64_t *cpus, uint64_t least, const char *why)
{
    if (*cpus >= least)
        return;
    *cpus = least;
    cryo_plan_why(plan, CRYO_ASPECT_CPUS, "%s", why);
}

/* The ratio's CPUs, within a node and its limits, but never under a count that it relies on. */
static uint64_t choose_cpus(struct cryo_plan *plan, const struct per_node *node, uint64_t most)
{
    if (plan->asked->client_waits || plan->allowed_changes != CRYO_MAY_RESIZE ||
        cryo_memory_locks_cpus(plan, &node->memory))
        return node->cpus;

    const uint64_t threads = CRYO_MIN(plan->scan_result->threads, node->cpus);
    uint64_t cpus = cryo_bounds_cpus(plan, cryo_ratio_cpus(plan, node->cpus));

    raise_to(plan, &cpus, threads, "it starts that many threads");
    if (plan->asked->gpus[CRYO_PER_SOCKET].kinds)
        raise_to(plan, &cpus,
                 (uint64_t)plan->asked->sockets_per_node * cryo_candidates_sizes(plan).core_cpus,
                 "a core on each of its sockets");
    if (cpus > most) {
        cpus = most;
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "the most that it can have on a node");
    }
    raise_to(plan, &cpus, cryo_memory_cpus(plan, &node->memory), "MaxMemPerCPU needs that many");
    raise_to(plan, &cpus, cpus_for_steps(plan), "what its srun asks for");
    return cryo_memory_can_keep(plan, &node->memory, cpus) ? cpus : node->cpus;
}

/* Keeps each GPU option that the job used, so that its SLURM_* variable stays set. */
static void fold_gpus(struct cryo_plan *plan)
{
    struct cryo_gpus *scopes = plan->given->gpus;

    if (scopes[CRYO_PER_TASK].kinds)
        scopes[CRYO_PER_TASK] = plan->gpus;
    if (scopes[CRYO_PER_JOB].kinds)
        scopes[CRYO_PER_JOB] = plan->gpus;
}

/* Turns the tasks into one task with `cpus` CPUs. */
static void fold(struct cryo_plan *plan, const struct per_node *node, uint32_t cpus)
{
    struct cryo_request *given = plan->given;

    given->tasks = 1;
    given->tasks_per_node = given->tasks_per_node != 0;
    given->tasks_per_gpu = given->tasks_per_gpu != 0;
    given->tasks_per_socket = 0; /* which would keep the task's CPUs on one socket */
    /*
     * -c replaces --cpus-per-gpu, with which Slurm 22.05 may never start a one-task job that has
     * --threads-per-core=1.
     */
    plan->decision->shown_cpus_per_gpu =
        given->cpus_per_gpu && node->gpus ? cpus / (uint32_t)node->gpus : 0;
    /*
     * From Slurm 23.11 a step inherits -c, which an `srun -n4` would then need four times. And
     * srun fails if it inherits both -c and --cpus-per-gpu.
     */
    plan->decision->hides_cpus = !given->cpus_per_task && (cryo_steps_divide(plan->scan_result) ||
                                                           plan->decision->shown_cpus_per_gpu);
    given->cpus_per_gpu = 0;
    given->cpus_per_node = given->cpus_per_task = cpus;
    cryo_plan_why(plan, CRYO_ASPECT_TASKS, "it runs as one process");
    fold_gpus(plan);
}

static bool reads_its_task_count(const struct cryo_plan *plan)
{
    return plan->scan_result->reads_task_count && cryo_request_tasks(plan->asked) > 1;
}

/* A lane that reads its task count keeps it, cut only to fit. Returns its CPUs. */
static uint64_t keep_task_count(struct cryo_plan *plan, const struct per_node *node, uint64_t cpus,
                                uint64_t most)
{
    const struct cryo_request *asked = plan->asked;
    struct cryo_request *given = plan->given;
    const uint64_t unit =
        cryo_slurm_model_core_per_task(plan) ? cryo_candidates_sizes(plan).core_cpus : 1;
    const uint64_t tasks = CRYO_MIN(cryo_request_tasks(asked), CRYO_MAX(most / unit, 1));
    const uint64_t total = CRYO_MIN(CRYO_MAX(cpus, node->cpus), most);
    const uint32_t per_task = cryo_slurm_model_cpus_per_task(plan, tasks, total);

    given->tasks = (uint32_t)tasks;
    given->tasks_per_node = asked->tasks_per_node ? given->tasks : 0;
    if (per_task > 1 || asked->cpus_per_task)
        given->cpus_per_task = per_task;
    given->cpus_per_node = given->cpus_per_task;
    plan->decision->hides_cpus = cryo_steps_divide(plan->scan_result) && !asked->cpus_per_task;
    fold_gpus(plan);
    cryo_plan_why(plan, CRYO_ASPECT_TASKS, "all that fit on a node");
    if (cpus <= node->cpus)
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "its tasks, on one node");
    cryo_plan_note(plan,
                   "its tasks are not merged into one, because its script reads their number");
    return cryo_slurm_model_cpus(plan, given, 1, node->gpus);
}

/* Rewrites the request for `cpus`, and returns the CPUs that it then has. */
static uint64_t rewrite_request(struct cryo_plan *plan, const struct per_node *node, uint64_t cpus,
                                uint64_t most)
{
    const struct cryo_request *asked = plan->asked;
    /* Slurm often gives one task less than its --mincpus, so that too is restated as -c. */
    const bool is_folded = cryo_request_tasks_on(asked, 1) == 1 && asked->max_nodes <= 1 &&
                           !asked->tasks_per_socket &&
                           asked->cpus_per_node <= CRYO_MAX(asked->cpus_per_task, 1);

    if (asked->client_waits) {
        if (cryo_request_tasks(asked) > 1)
            cryo_plan_note(
                plan,
                "srun or salloc keeps its task count, but the program is one process; use -n1");
    } else if (reads_its_task_count(plan)) {
        return keep_task_count(plan, node, cpus, most);
    } else if (!is_folded || cpus != node->cpus) {
        fold(plan, node, (uint32_t)cpus);
    } else if (asked->cpus_per_task) {
        plan->given->tasks = 1; /* or srun would start a copy for every -c CPUs on a whole node */
    }
    return cpus;
}

/* Records the memory that the job loses with its other nodes, even if its request is the same. */
static void record_memory_of_other_nodes(struct cryo_plan *plan,
                                         const struct cryo_memory_need *memory)
{
    const struct cryo_request *asked = plan->asked;
    const bool is_by_node = cryo_memory_grows_with_nodes(plan, memory);
    const uint32_t parts = is_by_node ? plan->decision->nodes_asked : cryo_request_nodes(asked);

    if (asked->memory.kind == CRYO_MEM_PER_NODE && !plan->decision->why[CRYO_ASPECT_MEMORY][0])
        cryo_plan_why(plan, CRYO_ASPECT_MEMORY, "it uses only one node");
    else if (asked->memory.kind != CRYO_MEM_PER_NODE && parts > 1 && memory->mb)
        cryo_plan_note(plan, "total memory %u x %s -> %s (it uses only one node)", parts,
                       cryo_show_size(memory->mb).text, cryo_show_size(memory->mb).text);
}

bool cryo_fit_threaded(struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    struct cryo_decision *decision = plan->decision;
    const uint32_t nodes = cryo_request_nodes(asked);
    struct per_node node;

    cryo_request_gpus_on(asked, nodes, &plan->gpus);
    if (!cryo_require_gpus(plan) || !cryo_require_vram(plan))
        return false;
    for (size_t i = 0; i < plan->candidate_count; i++)
        plan->candidates[i].cpus =
            cryo_candidate_usable_cpus(&plan->candidates[i], asked, &plan->gpus);

    node.gpus = cryo_gpus_total(&plan->gpus);
    node.cpus = cryo_slurm_model_cpus(plan, asked, nodes, node.gpus);
    node.memory = cryo_memory_need(plan, asked->memory, node.cpus, node.gpus);
    decision->cpus_given = decision->cpus_asked = cryo_times(node.cpus, nodes);
    if (!fit_memory(plan, &node.memory))
        return false;
    if (plan->scan_result->step_nodes > 1 || (asked->client_waits && nodes > 1))
        return cryo_plan_leave(plan, "its srun asks for several nodes, but it can use only one");

    if ((asked->client_waits || reads_its_task_count(plan)) &&
        cryo_slurm_model_differs_on_one_node(plan))
        return cryo_plan_leave(plan, CRYO_NOTE_DIFFERS_ON_ONE_NODE);
    if (nodes == 1 && node.memory.per_cpu && cryo_slurm_model_adds_cores(plan))
        return cryo_plan_leave(plan, CRYO_NOTE_ADDS_CORES);

    if (nodes > 1)
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "it uses only one node");
    decision->nodes_asked = cryo_slurm_model_nodes(plan);
    const uint64_t most = cryo_candidates_sizes(plan).max_cpus;
    const uint64_t cpus = choose_cpus(plan, &node, most);
    if (cpus > most)
        return cryo_plan_leave(plan, "it relies on %" PRIu64 " CPUs, and one node gives %" PRIu64,
                               cpus, most);

    decision->cpus_given = rewrite_request(plan, &node, cpus, most);
    if (decision->nodes_asked > 1)
        record_memory_of_other_nodes(plan, &node.memory);
    node.memory.restate &= !asked->client_waits && !plan->scan_result->step_sets_memory;
    cryo_memory_keep(plan, &node.memory, node.cpus);
    cryo_plan_one_node(plan, "one process cannot span nodes");
    return true;
}
