/* A ranked job keeps its task count. It is packed onto one node unless it means to span several. */
#include <inttypes.h>

#include "policy/plan.h"

struct whole_job {
    struct cryo_gpus gpus;
    uint64_t tasks;
    struct cryo_memory_need memory;
};

/* What each node must hold, however many nodes the job is given. */
static void gpus_on_every_node(const struct cryo_request *asked, struct cryo_gpus *gpus)
{
    const uint32_t tasks = cryo_request_tasks(asked);
    const uint32_t by_tasks = asked->tasks_per_node ? cryo_request_nodes(asked)
                              : asked->tasks || !asked->gpus[CRYO_PER_JOB].kinds ? tasks
                                                                                 : UINT32_MAX;

    cryo_request_gpus_on(asked, asked->max_nodes ? asked->max_nodes : by_tasks, gpus);
}

static uint64_t tasks_held(const struct cryo_plan *plan, const struct cryo_candidate *candidate,
                           const struct cryo_gpus *gpus)
{
    const uint64_t cpus = cryo_candidate_reach(candidate, plan->asked, gpus);
    const uint64_t by_cpus = cryo_stock_core_per_task(plan) ? cpus / candidate->core_cpus : cpus;
    const uint32_t sockets = candidate->shape->sockets;
    /* With --ntasks-per-socket, Slurm lets no task straddle two. */
    const uint64_t on_socket =
        candidate->node_cpus / sockets / CRYO_MAX(plan->asked->cpus_per_task, 1);
    const uint64_t by_sockets = CRYO_MIN(plan->asked->tasks_per_socket, on_socket) * sockets;

    return plan->asked->tasks_per_socket ? CRYO_MIN(by_cpus, by_sockets) : by_cpus;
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
    for (size_t i = 0; i < plan->candidate_count; i++)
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

    /* With a range of nodes and no -n, the task count follows the nodes that Slurm finds. */
    if (cryo_request_nodes(asked) > 1 || (asked->max_nodes > 1 && !asked->tasks) ||
        plan->findings->step_nodes > 1)
        return span_nodes(plan, "asks for several nodes");
    if (!cryo_candidates_narrow(plan, holds_job, job))
        return asked->max_nodes == 1
                   ? refuse_tasks(plan, job)
                   : span_nodes(plan, "asks for more tasks or GPUs than one node holds");
    if (asked->max_nodes == 1)
        return cryo_require_memory(plan, &job->memory);
    return cryo_memory_narrow(plan, &job->memory) ||
           span_nodes(plan, "asks for more memory than one node holds");
}

static bool cpus_are_pinned(const struct cryo_plan *plan, const struct whole_job *job)
{
    const struct cryo_findings *findings = plan->findings;

    /* Steps that run side by side need their CPUs, and would each claim all memory per node. */
    return plan->asked->client_waits || findings->step_size_unknown ||
           (findings->reads_per_gpu && plan->asked->cpus_per_gpu) || findings->steps_overlap ||
           (job->memory.per_cpu && (findings->reads_mem_per_cpu || job->memory.uncertain));
}

/* Cuts each way of asking for CPUs only as far as it takes to fit `most`. Returns the new total. */
static uint64_t cut_cpus(const struct cryo_plan *plan, const struct whole_job *job, uint32_t most,
                         struct cryo_request *cut)
{
    const uint32_t unit =
        cryo_stock_core_per_task(plan) ? cryo_candidates_limits(plan).core_cpus : 1;
    const uint32_t per_task = (uint32_t)CRYO_MAX(most / unit / job->tasks * unit, 1);
    const uint64_t gpus = cryo_gpus_total(&job->gpus);
    const uint64_t task_gpus = cryo_gpus_total(&cut->gpus[CRYO_PER_TASK]);
    const uint32_t per_gpu = (uint32_t)CRYO_MAX(most / CRYO_MAX(gpus, 1), 1);

    if (cut->cpus_per_node <= cut->cpus_per_task) /* sbatch copies -c there */
        cut->cpus_per_node = CRYO_MIN(cut->cpus_per_node, per_task);
    cut->cpus_per_node = CRYO_MIN(cut->cpus_per_node, most);
    cut->cpus_per_task = CRYO_MIN(cut->cpus_per_task, per_task);
    cut->cpus_per_gpu = CRYO_MIN(cut->cpus_per_gpu, per_gpu);
    if (cut->cpus_per_gpu && task_gpus && cut->cpus_per_task) /* Slurm checks that they agree */
        cut->cpus_per_task = (uint32_t)(cut->cpus_per_gpu * task_gpus);

    struct cryo_plan after = *plan;
    after.asked = cut;
    return cryo_stock_cpus(&after, 1, gpus);
}

static bool keep_cpus(struct cryo_plan *plan, uint32_t most)
{
    char why[96] = "";

    cryo_append(why, sizeof why, "relies on %" PRIu64 " CPUs, and one node gives %u",
                plan->decision->cpus_asked, most);
    return plan->asked->max_nodes == 1 ? cryo_plan_keep(plan, "it %s", why) : span_nodes(plan, why);
}

static bool fit_cpus(struct cryo_plan *plan, const struct whole_job *job)
{
    const struct cryo_findings *findings = plan->findings;
    const uint32_t most = cryo_candidates_limits(plan).most_cpus;
    const uint64_t asked = plan->decision->cpus_asked;
    struct cryo_request cut = *plan->given;

    if (asked <= most)
        return true;

    const uint64_t cpus = cut_cpus(plan, job, most, &cut);
    const uint32_t relied_per_task =
        CRYO_MIN(findings->step_cpus_per_task, plan->asked->cpus_per_task);
    if (cpus > most || cpus_are_pinned(plan, job) || cpus < CRYO_MIN(findings->step_cpus, asked) ||
        cut.cpus_per_task < relied_per_task || cpus < cryo_memory_cpus(plan, &job->memory))
        return keep_cpus(plan, most);
    *plan->given = cut;
    plan->decision->cpus_given = cpus;
    cryo_plan_why(plan, CRYO_ASPECT_CPUS, "to fit its ", cryo_show_count(job->tasks).text, " task",
                  cryo_plural(job->tasks), " on one node");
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
    if (cpus > largest && !cryo_stock_exclusive(plan))
        cryo_plan_note(plan, "its %" PRIu64 " CPUs are over the share of %u for %" PRIu64 " GPU%s",
                       cpus, largest, gpus, cryo_plural(gpus));
    if (plan->options->cpus_per_gpu)
        cryo_plan_note(plan, "--cryo-cpus-per-gpu does not apply to a job with ranks");
}

bool cryo_shape_ranked(struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    struct cryo_decision *decision = plan->decision;
    const uint32_t nodes = cryo_request_nodes(asked);
    struct whole_job job = {.tasks = cryo_request_tasks_on(asked, 1)};

    gpus_on_every_node(asked, &plan->gpus);
    if (!cryo_require_gpus(plan))
        return false;
    /* A GPU type is chosen for the node that would hold the whole job, if there is one. */
    cryo_request_gpus_on(asked, nodes, &job.gpus);
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (cryo_shape_holds(plan->candidates[i].shape, &job.gpus))
            plan->gpus = job.gpus;
    if (!cryo_require_gpus(plan) || !cryo_require_vram(plan))
        return false;
    cryo_request_gpus_on(plan->given, nodes, &job.gpus);

    const uint64_t gpus = cryo_gpus_total(&job.gpus);
    const uint64_t cpus = cryo_stock_cpus(plan, nodes, gpus);
    decision->cpus_given = decision->cpus_asked = cryo_times(cpus, nodes);
    if (gpus == 0)
        return cryo_plan_keep(plan, "it has ranks and no GPUs");
    if (asked->overcommit) /* on exactly one node, Slurm would want a CPU for each task after all */
        return cryo_plan_keep(plan, "it has ranks and overcommits its CPUs");
    job.memory = cryo_memory_need(plan, cpus, gpus);
    if (asked->memory.kind == CRYO_MEM_PER_NODE && !cryo_require_memory(plan, &job.memory))
        return false;
    if (!fits_one_node(plan, &job))
        return false;

    for (size_t i = 0; i < plan->candidate_count; i++)
        plan->candidates[i].cpus = cryo_candidate_reach(&plan->candidates[i], asked, &job.gpus);
    if (cryo_stock_needs_node_range(asked))
        return cryo_plan_keep(plan, "Slurm may refuse --gpus with its --mincpus on one node");
    if (job.memory.restate)
        return cryo_plan_keep(plan, "MaxMemPerCPU will raise its CPUs");
    if (!plan->findings->steps_overlap)
        cryo_memory_raise_to_type(plan, &job.memory);
    if (!cryo_memory_narrow(plan, &job.memory) || !fit_cpus(plan, &job))
        return false;
    cryo_memory_keep(plan, &job.memory, decision->cpus_given != decision->cpus_asked);
    cryo_plan_one_node(plan, "it fits on one");
    note_share(plan, gpus);
    return true;
}
