/* --cryo-min-vram: queue for GPUs with enough memory, by excluding nodes or by naming a type. */
#include <stdlib.h>

#include "filter/plan.h"

static uint64_t vram_of(const struct cryo_plan *plan, const char *type)
{
    return cryo_settings_vram_mb(plan->context->settings, plan->rules, type);
}

static bool all_suffice(const struct cryo_plan *plan, const struct cryo_gpus *gpus)
{
    for (size_t i = 0; i < gpus->kinds; i++)
        if (vram_of(plan, gpus->kind[i].type) < plan->options->min_vram_mb)
            return false;
    return true;
}

static bool node_suffices(const struct cryo_plan *plan, const struct cryo_candidate *candidate)
{
    return all_suffice(plan, &candidate->shape->gpus);
}

/* The best GPU type, among those of which some node has as many as the job needs. */
struct type_choice {
    const char *smallest_sufficient;
    uint64_t largest_mb;
    bool is_within_limits; /* of the job's QOS and association */
    bool any_mixed_node;   /* has GPUs of several types */
    bool any_short;        /* some node has a GPU with too little memory */
};

static struct type_choice choose_type(const struct cryo_plan *plan)
{
    struct type_choice choice = {0};
    uint64_t smallest_mb = UINT64_MAX;
    const uint64_t all_gpus = cryo_gpus_total(&plan->gpus);

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const struct cryo_gpus *gpus = &plan->candidates[i].shape->gpus;

        choice.any_mixed_node |= gpus->kinds > 1;
        choice.any_short |= !all_suffice(plan, gpus);
        for (const struct cryo_gpu_kind *kind = gpus->kind; kind < gpus->kind + gpus->kinds;
             kind++) {
            const uint64_t mb = vram_of(plan, kind->type);

            if (kind->count < all_gpus)
                continue;
            choice.largest_mb = CRYO_MAX(choice.largest_mb, mb);
            if (!kind->type[0] || mb < plan->options->min_vram_mb)
                continue;

            const bool is_within = cryo_limits_gpus_of_type(&plan->limits, kind->type) >= all_gpus;
            if (is_within == choice.is_within_limits ? mb < smallest_mb : is_within) {
                choice.smallest_sufficient = kind->type;
                choice.is_within_limits = is_within;
                smallest_mb = mb;
            }
        }
    }
    return choice;
}

static bool ask_for_type(struct cryo_plan *plan, const char *type)
{
    struct cryo_gpus *scopes = plan->given->gpus;
    bool is_named = false;

    for (size_t scope = 0; scope < CRYO_SCOPE_COUNT; scope++)
        is_named |= scopes[scope].kinds > 0;
    if (!is_named) /* --ntasks-per-gpu alone */
        cryo_request_gpus_on(plan->asked, 1, &scopes[CRYO_PER_JOB]);
    for (size_t scope = 0; scope < CRYO_SCOPE_COUNT; scope++)
        cryo_copy(scopes[scope].kind[0].type, CRYO_NAME_SIZE, type);
    cryo_copy(plan->gpus.kind[0].type, CRYO_NAME_SIZE, type);
    cryo_candidates_narrow(plan, cryo_candidate_has_gpus);
    cryo_plan_why(plan, CRYO_ASPECT_GPUS, "the smallest GPU type with %s",
                  cryo_show_size(plan->options->min_vram_mb).text);
    return true;
}

static bool falls_short(const struct cryo_plan *plan, size_t index)
{
    const struct cryo_shape *shape = &plan->context->cluster->shapes[index];
    bool is_offered = false;

    for (size_t i = 0; i < plan->partition_count; i++)
        is_offered |= cryo_list_has(shape->partitions, ',', plan->partitions[i]->name,
                                    strlen(plan->partitions[i]->name));
    return is_offered && !all_suffice(plan, &shape->gpus) &&
           (!plan->counts || plan->counts[index].excluded < shape->node_count);
}

static bool exclude_short_nodes(struct cryo_plan *plan)
{
    const struct cryo_cluster *cluster = plan->context->cluster;
    size_t size = 1;
    size_t nodes = 0;

    for (size_t i = 0; i < cluster->shape_count; i++)
        size += falls_short(plan, i) ? strlen(cluster->shapes[i].hostlist) + 1 : 0;
    if (size == 1)
        return true;

    char *list = plan->decision->exclude = calloc(size, 1);
    if (!list)
        return cryo_plan_out_of_memory(plan);
    for (size_t i = 0; i < cluster->shape_count; i++)
        if (falls_short(plan, i)) {
            list = stpcpy(stpcpy(list, nodes ? "," : ""), cluster->shapes[i].hostlist);
            nodes += cluster->shapes[i].node_count;
        }
    cryo_plan_note(plan, "excludes %zu node%s without %s GPUs", nodes, cryo_plural(nodes),
                   cryo_show_size(plan->options->min_vram_mb).text);
    return true;
}

static bool refuse(struct cryo_plan *plan, const char *subject, uint64_t has_mb, const char *fix)
{
    const struct cryo_shown wanted = cryo_show_size(plan->options->min_vram_mb);

    if (has_mb == 0)
        return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                                "asks for GPUs with %s, but the memory of %s is not known; drop "
                                "--cryo-min-vram, or ask the admin to set gpu_types in cryo.json",
                                wanted.text, subject);
    return cryo_plan_refuse(plan, CRYO_REFUSAL_CANNOT_RUN,
                            "asks for GPUs with %s, but %s has %s; %s", wanted.text, subject,
                            cryo_show_size(has_mb).text, fix);
}

static bool check_named_types(struct cryo_plan *plan)
{
    for (size_t i = 0; i < plan->gpus.kinds; i++) {
        const char *type = plan->gpus.kind[i].type;

        if (vram_of(plan, type) < plan->options->min_vram_mb)
            return refuse(plan, type, vram_of(plan, type), "leave the GPU type out");
    }
    return true;
}

bool cryo_require_vram(struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;

    plan->has_vram = true; /* unless a refusal takes it back */
    if (plan->options->min_vram_mb == 0 || plan->gpus.kinds == 0)
        return true;
    if (plan->gpus.kinds > 1 || plan->gpus.kind[0].type[0])
        return check_named_types(plan);

    const struct type_choice choice = choose_type(plan);
    /* Slurm rejects a node that is both required and excluded. */
    const bool can_exclude = !asked->required.count || !choice.any_short;
    /* A node that Slurm does not describe cannot be excluded. */
    if ((choice.any_mixed_node || !can_exclude || !cryo_plan_sees_every_node(plan)) &&
        choice.smallest_sufficient)
        return ask_for_type(plan, choice.smallest_sufficient);
    if (!can_exclude || !cryo_candidates_narrow(plan, node_suffices))
        return refuse(plan, "the largest GPU that it could get", choice.largest_mb,
                      "lower --cryo-min-vram, or use other nodes");
    return asked->required.count >= cryo_request_nodes(asked) || exclude_short_nodes(plan);
}
