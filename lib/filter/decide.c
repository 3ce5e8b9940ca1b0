/* Whose job this is, and how far the rules may change it. */
#include "filter/identify.h"
#include "filter/plan.h"

/* Returns false if a name is unknown, in which case Slurm will refuse the job itself. */
static bool find_partitions(struct cryo_plan *plan)
{
    const struct cryo_cluster *cluster = plan->site->cluster;
    const struct cryo_reservation *reservation =
        cryo_occupancy_reservation(plan->site->occupancy, plan->asked->reservation);
    const char *names =
        plan->asked->partitions || !reservation ? plan->asked->partitions : reservation->partition;

    for (size_t i = 0; !names && i < cluster->partition_count; i++)
        if (cluster->partitions[i].is_default)
            plan->partitions[plan->partition_count++] = &cluster->partitions[i];
    while (names && *names) {
        const size_t length = strcspn(names, ",");
        const struct cryo_partition *partition = cryo_cluster_partition(cluster, names, length);

        if (!partition || plan->partition_count == CRYO_MAX_PARTITIONS)
            return false;
        plan->partitions[plan->partition_count++] = partition;
        names += length + (names[length] == ',');
    }
    return plan->partition_count > 0;
}

/* Across several partitions the gentlest setting wins, except that any of them can bar opting out.
 */
struct stance {
    bool exempt;
    bool audit;
    bool allow_opt_out;
};

static struct stance stance_of(const struct cryo_plan *plan)
{
    const struct cryo_settings *settings = plan->site->settings;
    struct stance stance = {.allow_opt_out = true};

    for (size_t i = 0; i < plan->partition_count; i++) {
        const char *name = plan->partitions[i]->name;
        const struct cryo_rules *rules = cryo_settings_rules(settings, name);

        stance.exempt |= cryo_settings_exempt(settings, name, plan->asked->uid);
        stance.audit |= rules->mode == CRYO_MODE_AUDIT;
        stance.allow_opt_out &= rules->allow_opt_out;
    }
    return stance;
}

/* Returns false, with a note, if the job is not ours or has been refused. */
static bool claim(struct cryo_plan *plan, const struct cryo_submission *submission,
                  struct stance stance, struct cryo_identity *identity)
{
    struct cryo_decision *decision = plan->decision;
    const char *script = submission->source.script;
    struct cryo_error error;

    if (stance.exempt)
        return cryo_plan_keep(plan, "the site exempts its user or partition");
    if (script && strnlen(script, CRYO_MAX_SCRIPT_BYTES + 1) > CRYO_MAX_SCRIPT_BYTES) {
        decision->oversized = true;
        return cryo_plan_keep(plan, "its script is larger than %d MB", CRYO_MAX_SCRIPT_BYTES >> 20);
    }
    if (cryo_identify(plan->site->settings, plan->rules, stance.allow_opt_out, plan->options,
                      &submission->source, identity, &error) != 0)
        return cryo_plan_refuse(plan, CRYO_REFUSAL_BAD_OPTION, "%s", error.text);

    if (identity->scan_result.lacked_memory)
        return cryo_plan_lacks_memory(plan);
    decision->unread = identity->scan_result.incomplete;
    cryo_copy(decision->note, sizeof decision->note, decision->unread ? "" : identity->remark);
    if (decision->unread)
        cryo_plan_note(plan, "its script takes too much work to read, or is nested too deeply");
    if (!identity->profile)
        return false;
    decision->outcome = CRYO_KEPT;
    decision->profile = identity->profile;
    cryo_copy(decision->type, sizeof decision->type, identity->type);
    cryo_classify(plan);
    if (plan->options->bind_gpu_per_task && identity->profile->why_all_gpus)
        return cryo_plan_refuse(plan, CRYO_REFUSAL_BAD_OPTION,
                                "cannot have --cryo-bind=gpu-per-task, because %s; leave it out",
                                identity->profile->why_all_gpus);
    return true;
}

/* For a job whose request the filter cannot work on. What it asked of us must not be dropped. */
static void pass_or_refuse(struct cryo_plan *plan, bool wants_ram, const char *lead,
                           const char *why)
{
    const bool wants_vram = plan->options->min_vram_mb != 0;

    if (wants_vram || wants_ram)
        cryo_plan_refuse(plan, CRYO_REFUSAL_BAD_OPTION,
                         "cannot have %s, because %s%s; leave it out",
                         wants_vram ? "--cryo-min-vram" : "a RAM cache", lead, why);
    else
        cryo_plan_note(plan, "%s%s", lead, why);
}

static void decide(struct cryo_plan *plan, const struct cryo_submission *submission,
                   struct cryo_identity *identity)
{
    const struct cryo_settings *settings = plan->site->settings;
    struct cryo_decision *decision = plan->decision;
    const bool wants_ram =
        plan->options->cache_mb && settings->cache.ram && !submission->has_cache_reserved;

    if (!plan->site->cluster || !find_partitions(plan)) {
        decision->audit = settings->site.mode == CRYO_MODE_AUDIT;
        pass_or_refuse(plan, wants_ram, "",
                       plan->site->cluster ? "its partition is not known"
                                           : "the node shapes are not known yet");
        return;
    }

    const struct stance stance = stance_of(plan);
    plan->rules = cryo_settings_rules(settings, plan->partitions[0]->name);
    decision->audit = stance.audit;
    if (submission->bad_option) {
        cryo_plan_refuse(plan, CRYO_REFUSAL_BAD_OPTION, "%s", submission->bad_option);
        return;
    }

    const bool is_ours = claim(plan, submission, stance, identity);
    if (decision->outcome == CRYO_REFUSED || decision->lacked_memory ||
        !(is_ours || wants_ram || decision->wants_vram))
        return;
    if (plan->asked->unusual) {
        pass_or_refuse(plan, wants_ram, "it is ", plan->asked->unusual);
        return;
    }
    if (!is_ours && !decision->unread &&
        !decision->oversized) /* the record is then about its options alone */
        decision->note[0] = '\0';

    const bool may_shape = cryo_bounds_find(plan) && is_ours && !decision->unread;
    plan->freedom = may_shape ? CRYO_MAY_RESIZE : CRYO_OPTIONS_ONLY;
    decision->stock_memory = cryo_memory_on_stock(plan);
    cryo_apply_rules(plan, wants_ram);
    if (may_shape && cryo_is_mixed(plan) && decision->outcome != CRYO_REFUSED)
        cryo_note_why_mixed(plan);
}

void cryo_decide(const struct cryo_site *site, const struct cryo_submission *submission,
                 struct cryo_decision *decision)
{
    struct cryo_identity identity = {0};
    struct cryo_plan plan = {.site = site,
                             .asked = &submission->request,
                             .options = &submission->options,
                             .scan_result = &identity.scan_result,
                             .decision = decision,
                             .given = &decision->given};

    *decision = (struct cryo_decision){.outcome = CRYO_NOT_OURS,
                                       .wants_vram = submission->options.min_vram_mb != 0,
                                       .holds_cache = submission->has_cache_reserved,
                                       .node_settings = site->settings->for_nodes,
                                       .given = submission->request,
                                       .nodes_asked = cryo_request_nodes(plan.asked)};
    decision->cpus_asked = decision->cpus_given = cryo_request_task_cpus(plan.asked);
    decide(&plan, submission, &identity);
}
