/* Classifies a job as a lane, plain or mixed, and as threaded or ranked. */
#include "filter/plan.h"

static enum cryo_script_kind script_kind(const struct cryo_plan *plan)
{
    const struct cryo_scan_result *scan_result = plan->scan_result;
    const struct cryo_profile *profile = plan->decision->profile;
    /* By --cryo-app or by the partition's setting. */
    const bool is_named = plan->options->app[0] || !scan_result->profile;

    if (is_named ? profile->always_threaded : scan_result->runs_lane_program)
        return CRYO_SCRIPT_LANE;
    return scan_result->profile && !scan_result->mixed_why ? CRYO_SCRIPT_PLAIN : CRYO_SCRIPT_MIXED;
}

/* Whether folding to one task would make a SLURM_* variable wrong, or a step fail. */
static bool cannot_be_folded(const struct cryo_plan *plan)
{
    const struct cryo_scan_result *scan_result = plan->scan_result;
    const struct cryo_request *asked = plan->asked;
    const bool has_gpus_by_task = asked->tasks_per_gpu || asked->gpus[CRYO_PER_TASK].kinds;
    struct cryo_gpus gpus;

    cryo_request_gpus_on(asked, cryo_request_nodes(asked), &gpus);
    if (asked->tasks_per_gpu && cryo_gpus_total(&gpus) > 1)
        return true;
    if (scan_result->reads_task_count &&
        (has_gpus_by_task || asked->cpus_per_gpu || asked->tasks_per_socket || asked->overcommit))
        return true;
    if (cryo_steps_divide(scan_result) || scan_result->step_tasks > 1)
        if (has_gpus_by_task || asked->tasks_per_node > 1)
            return true;
    /* `srun -n4` would inherit the larger -c for each task. A -c that the user gave stays set. */
    return asked->cpus_per_task && cryo_steps_divide(scan_result) &&
           (scan_result->step_reads_cpus || plan->context->cluster->steps_inherit_c);
}

static uint64_t most_gpus_on_a_node(const struct cryo_plan *plan)
{
    const struct cryo_shape *shapes = plan->context->cluster->shapes;
    uint64_t most = 0;

    for (size_t p = 0; p < plan->partition_count; p++)
        for (size_t i = 0; i < plan->partitions[p]->shape_count; i++)
            most = CRYO_MAX(most, cryo_gpus_total(&shapes[plan->partitions[p]->shapes[i]].gpus));
    return most;
}

/*
 * Whether the job may have several tasks. Without -n, Slurm starts one task on each node, and its
 * variables tell the script of one for each CPU.
 */
static bool may_have_several_tasks(const struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;

    if (cryo_request_tasks_on(asked, 1) > 1)
        return true;
    return !asked->tasks && (asked->max_nodes > 1 ||
                             (plan->scan_result->reads_task_count && !asked->cpus_per_task &&
                              plan->decision->script_kind != CRYO_SCRIPT_LANE) ||
                             (asked->max_nodes != 1 && cryo_gpus_total(&asked->gpus[CRYO_PER_JOB]) >
                                                           most_gpus_on_a_node(plan)));
}

/* Whether the job needs its task count. */
static bool is_ranked(const struct cryo_plan *plan)
{
    const struct cryo_scan_result *scan_result = plan->scan_result;
    const struct cryo_profile *profile = plan->decision->profile;
    const bool has_tasks = may_have_several_tasks(plan);

    if (scan_result->needs_ranks || scan_result->steps_overlap ||
        scan_result->step_counts_by_node ||
        (has_tasks && !cryo_is_mixed(plan) && cannot_be_folded(plan)))
        return true;
    if (plan->decision->script_kind == CRYO_SCRIPT_LANE)
        return has_tasks && scan_result->runs_lane_program && scan_result->step_runs_other;
    /* Its programs are in a file that the filter does not open, and may be the MPI ones. */
    if (!scan_result->profile && profile->ranked_programs)
        return has_tasks || !profile->programs;
    return scan_result->step_tasks > 1 ||
           (has_tasks && (scan_result->step_inherits_tasks || scan_result->step_size_unknown ||
                          scan_result->reads_task_count || plan->asked->client_waits));
}

void cryo_classify(struct cryo_plan *plan)
{
    struct cryo_decision *decision = plan->decision;

    decision->script_kind = script_kind(plan);
    decision->ranked = is_ranked(plan);
    if (cryo_is_mixed(plan))
        cryo_copy(decision->mixed_by, sizeof decision->mixed_by, plan->scan_result->mixed_by);
}

bool cryo_is_mixed(const struct cryo_plan *plan)
{
    return plan->decision->script_kind == CRYO_SCRIPT_MIXED;
}

bool cryo_keeps_tasks(const struct cryo_plan *plan)
{
    return plan->decision->ranked || cryo_is_mixed(plan) ||
           plan->allowed_changes == CRYO_OPTIONS_ONLY;
}
