/* Records a plan's outcome, its notes and the reason for each change. */
#include "filter/plan.h"

#include <stdio.h>
#include <stdlib.h>

CRYO_PRINTF(2, 0)
static void add_note(struct cryo_decision *decision, const char *format, va_list args)
{
    if (decision->note[0])
        cryo_append(decision->note, sizeof decision->note, "; ");

    const size_t used = strlen(decision->note);
    vsnprintf(decision->note + used, sizeof decision->note - used, format, args);
    cryo_make_printable(decision->note + used);
}

void cryo_plan_note(struct cryo_plan *plan, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_note(plan->decision, format, args);
    va_end(args);
}

bool cryo_plan_out_of_memory(struct cryo_plan *plan)
{
    plan->decision->out_of_memory = true;
    return false;
}

bool cryo_plan_sees_every_node(const struct cryo_plan *plan)
{
    for (size_t i = 0; i < plan->partition_count; i++)
        if (plan->partitions[i]->has_unseen_nodes)
            return false;
    return true;
}

bool cryo_plan_refuse(struct cryo_plan *plan, enum cryo_refusal refusal, const char *format, ...)
{
    struct cryo_decision *decision = plan->decision;
    /*
     * A --cryo-* option is never dropped silently, so it is refused even if nodes may be missing.
     */
    const bool is_sure = refusal == CRYO_REFUSAL_BAD_OPTION ||
                         plan->allowed_changes == CRYO_OPTIONS_ONLY ||
                         (plan->context->confirmed && cryo_plan_sees_every_node(plan));
    va_list args;

    *plan->given = *plan->asked;
    cryo_decision_free(decision);
    decision->outcome = is_sure ? CRYO_REFUSED : CRYO_UNCHANGED;
    decision->refusal = refusal;
    plan->has_vram = false;
    cryo_copy(decision->note, sizeof decision->note,
              is_sure ? "" : "not refused, because the filter may not know all of the nodes");
    va_start(args, format);
    add_note(decision, format, args);
    va_end(args);
    return false;
}

void cryo_plan_why(struct cryo_plan *plan, enum cryo_aspect aspect, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vsnprintf(plan->decision->why[aspect], sizeof plan->decision->why[aspect], format, args);
    va_end(args);
}

static bool is_candidate(const struct cryo_plan *plan, const char *name, uint64_t cpus)
{
    const struct cryo_cluster *cluster = plan->context->cluster;
    const struct cryo_node *node = cryo_cluster_node(cluster, name);

    if (node && plan->only_up && !cryo_node_takes_job(plan, (size_t)(node - cluster->nodes)))
        return false;
    for (size_t i = 0; node && i < plan->candidate_count; i++)
        if (plan->candidates[i].shape == &cluster->shapes[node->shape] &&
            plan->candidates[i].cpus >= cpus)
            return true;
    return false;
}

void cryo_plan_one_node(struct cryo_plan *plan, const char *why)
{
    struct cryo_hosts *required = &plan->given->required;

    /* Keep only the first -w host that fits, since Slurm would otherwise demand them all. */
    if (cryo_request_nodes(plan->asked) > 1 && required->count > 1) {
        while (required->count > 1 &&
               !is_candidate(plan, required->names[0], plan->decision->cpus_given)) {
            required->names++;
            required->count--;
        }
        required->count = 1;
    }
    plan->given->min_nodes = plan->given->max_nodes = 1;
    cryo_plan_why(plan, CRYO_ASPECT_NODES, "%s", why);
    if (plan->decision->nodes_asked > 1 && !plan->decision->why[CRYO_ASPECT_GPUS][0])
        cryo_plan_why(plan, CRYO_ASPECT_GPUS, "it uses only one node");
}

const struct cryo_job_type *cryo_plan_job_type(const struct cryo_plan *plan)
{
    const char *type = plan->decision->type;

    return *type ? cryo_settings_job_type(plan->context->settings, plan->rules, type) : NULL;
}

void cryo_decision_free(struct cryo_decision *decision)
{
    free(decision->exclude);
    decision->exclude = NULL;
}
