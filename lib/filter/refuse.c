/* Rule 4: refuses a job that cannot run, naming the limit and the fix. */
#include <inttypes.h>
#include <stdio.h>

#include "filter/plan.h"

struct phrase {
    char text[192];
};

/* "in partition gpu", and whatever else narrowed the choice. */
static struct phrase where(const struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    struct phrase phrase = {""};

    if (asked->constraint || asked->required.count || asked->excluded.count)
        cryo_append(phrase.text, sizeof phrase.text, "that it may use ");
    cryo_append(phrase.text, sizeof phrase.text, "in partition%s",
                cryo_plural(plan->partition_count));
    for (size_t i = 0; i < plan->partition_count; i++)
        cryo_append(phrase.text, sizeof phrase.text, "%s%s", i ? "," : " ",
                    plan->partitions[i]->name);
    return phrase;
}

/* Names a partition that the job did not ask for and that has a node with its GPUs. */
static struct phrase other_partition(const struct cryo_plan *plan, const char *lead)
{
    const struct cryo_cluster *cluster = plan->context->cluster;
    struct phrase phrase = {""};

    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct cryo_partition *partition = &cluster->partitions[i];
        bool is_offered = !partition->closed && !partition->hidden;

        for (size_t own = 0; own < plan->partition_count; own++)
            is_offered &= plan->partitions[own] != partition;
        for (size_t shape = 0; is_offered && shape < partition->shape_count; shape++)
            if (cryo_shape_holds(&cluster->shapes[partition->shapes[shape]], &plan->gpus)) {
                cryo_append(phrase.text, sizeof phrase.text, "%suse partition %s", lead,
                            partition->name);
                return phrase;
            }
    }
    return phrase;
}

static struct phrase available_types(const struct cryo_plan *plan)
{
    struct phrase phrase = {""};

    for (size_t i = 0; i < plan->candidate_count; i++)
        for (size_t kind = 0; kind < plan->candidates[i].shape->gpus.kinds; kind++) {
            const char *type = plan->candidates[i].shape->gpus.kind[kind].type;

            if (*type && !cryo_list_has(phrase.text, ',', type, strlen(type)))
                cryo_append(phrase.text, sizeof phrase.text, "%s%s", phrase.text[0] ? "," : "",
                            type);
        }
    return phrase;
}

static uint64_t max_of_type(const struct cryo_plan *plan, const char *type)
{
    uint64_t most = 0;

    for (size_t i = 0; i < plan->candidate_count; i++)
        most = CRYO_MAX(most, cryo_gpus_of_type(&plan->candidates[i].shape->gpus, type));
    return most;
}

static bool refuse_kind(struct cryo_plan *plan, const struct cryo_gpu_kind *kind, uint64_t most)
{
    const struct cryo_profile *profile = plan->decision->profile;
    struct phrase fix = {"ask for"};
    const struct phrase types = available_types(plan);
    struct phrase asks = {""};

    cryo_append(asks.text, sizeof asks.text, "asks for %" PRIu64 " %s%sGPU%s", kind->count,
                kind->type, kind->type[0] ? " " : "", cryo_plural(kind->count));
    if (profile && profile->gpu_setting)
        snprintf(fix.text, sizeof fix.text, "set %s to", profile->gpu_setting);
    if (most > 0)
        return cryo_plan_refuse(
            plan, CRYO_REFUSAL_CANNOT_RUN,
            "%s, but the largest node %s has %" PRIu64 "; %s %" PRIu64 " or fewer%s", asks.text,
            where(plan).text, most, fix.text, most, other_partition(plan, ", or ").text);
    if (max_of_type(plan, "") > 0)
        return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                                "%s, but no node %s has that type; leave the type out%s%s%s",
                                asks.text, where(plan).text, types.text[0] ? ", or ask for " : "",
                                types.text, other_partition(plan, ", or ").text);

    struct phrase other = other_partition(plan, "");
    const struct cryo_cluster *cluster = plan->context->cluster;
    for (size_t i = 0; i < cluster->shape_count; i++)
        most = CRYO_MAX(most, cryo_gpus_of_type(&cluster->shapes[i].gpus, kind->type));
    if (!other.text[0])
        cryo_append(other.text, sizeof other.text,
                    "ask for no more than the %" PRIu64
                    " of the cluster's largest node, in a partition that has them",
                    most);
    return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN, "%s, but no node %s has any; %s",
                            asks.text, where(plan).text, other.text);
}

bool cryo_require_gpus(struct cryo_plan *plan)
{
    struct phrase list = {""};

    if (cryo_candidates_narrow(plan, cryo_candidate_has_gpus))
        return true;
    for (size_t i = 0; i < plan->gpus.kinds; i++) {
        const struct cryo_gpu_kind *kind = &plan->gpus.kind[i];
        const uint64_t most = max_of_type(plan, kind->type);

        if (most < kind->count)
            return refuse_kind(plan, kind, most);
    }
    cryo_gpus_append(list.text, sizeof list.text, &plan->gpus, "", ':');
    return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                            "asks for the GPUs %s, but no node %s has them together; ask for one "
                            "type%s",
                            list.text, where(plan).text, other_partition(plan, ", or ").text);
}

bool cryo_require_memory(struct cryo_plan *plan, const struct cryo_memory_need *need)
{
    uint64_t max_mb = 0;

    if (cryo_memory_narrow(plan, need))
        return true;
    for (size_t i = 0; i < plan->candidate_count; i++)
        max_mb = CRYO_MAX(max_mb, plan->candidates[i].shape->mem_mb);
    /* A partition's own limit is left to Slurm, where EnforcePartLimits decides what happens. */
    if (need->mb <= max_mb || plan->asked->memory.kind == CRYO_MEM_DEFAULT)
        return cryo_plan_leave(plan, "its memory is more than its partition gives on one node");
    return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                            "asks for %s of memory on a node, but the largest node %s%s has %s; "
                            "ask for that much or less",
                            cryo_show_size(need->mb).text, plan->gpus.kinds ? "with its GPUs " : "",
                            where(plan).text, cryo_show_size(max_mb).text);
}

/* For a job whose --cryo-min-vram or RAM cache cannot be granted. */
void cryo_refuse_option(struct cryo_plan *plan, const char *why)
{
    cryo_plan_refuse(plan, CRYO_REFUSAL_BAD_OPTION, "cannot have %s, because %s; leave it out",
                     plan->options->min_vram_mb ? "--cryo-min-vram" : "a RAM cache", why);
}
