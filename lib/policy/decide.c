/* Whose job this is, and which rule applies to it. */
#include "policy/identify.h"
#include "policy/plan.h"

/* Returns false if a name is unknown, in which case Slurm will refuse the job itself. */
static bool find_partitions(struct cryo_plan *plan)
{
    const struct cryo_cluster *cluster = plan->site->cluster;
    const char *names = plan->asked->partitions;

    for (size_t i = 0; !names && i < cluster->partition_count; i++)
        if (cluster->partitions[i].is_default)
            plan->partitions[plan->partition_count++] = &cluster->partitions[i];
    while (names && *names) {
        const size_t length = strcspn(names, ",");
        const struct cryo_partition *partition = cryo_cluster_partition(cluster, names, length);

        if (!partition || plan->partition_count == CRYO_MOST_PARTITIONS)
            return false;
        plan->partitions[plan->partition_count++] = partition;
        names += length + (names[length] == ',');
    }
    return plan->partition_count > 0;
}

/* A reservation brings its own partition, which only Slurm knows: it could be any. */
static void widen_to_reservation(struct cryo_plan *plan)
{
    const struct cryo_cluster *cluster = plan->site->cluster;

    if (!plan->asked->has_reservation || plan->asked->partitions)
        return;
    plan->partition_count = CRYO_MIN(cluster->partition_count, CRYO_MOST_PARTITIONS);
    for (size_t i = 0; i < plan->partition_count; i++)
        plan->partitions[i] = &cluster->partitions[i];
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

/* Whether the job needs its task count. */
static bool is_ranked(const struct cryo_plan *plan, bool is_recognised)
{
    const struct cryo_findings *findings = plan->findings;
    const struct cryo_profile *profile = plan->decision->profile;
    const bool has_tasks = cryo_request_tasks_on(plan->asked, 1) > 1;

    if (findings->needs_ranks || findings->steps_overlap)
        return true;
    /* `srun -n4` would take a folded -c four times, and -c cannot be hidden once it was typed. */
    if (has_tasks && plan->asked->cpus_per_task && cryo_steps_divide(findings) &&
        (findings->step_reads_cpus || plan->site->cluster->steps_inherit_c))
        return true;
    if (profile->always_threaded)
        return false;
    /* Files that the script calls are never opened, and one of them may start ranks. */
    if (!is_recognised && profile->ranked_programs)
        return has_tasks || !profile->programs;
    return findings->step_tasks > 1 ||
           (has_tasks &&
            (findings->step_inherits_tasks || findings->step_size_unknown ||
             findings->reads_task_count || findings->calls_scripts || plan->asked->client_waits));
}

static void apply_rules(struct cryo_plan *plan, bool is_recognised, bool wants_ram)
{
    struct cryo_decision *decision = plan->decision;
    const struct cryo_request *asked = plan->asked;
    struct cryo_request raised = *asked;

    decision->ranked = is_ranked(plan, is_recognised);
    if (plan->asked->unusual) {
        cryo_plan_keep(plan, "it is %s", plan->asked->unusual);
        return;
    }
    if (plan->findings->incomplete) {
        cryo_plan_keep(plan, "its script is nested too deeply or expands too far to be read");
        return;
    }
    widen_to_reservation(plan);
    if (cryo_candidates_gather(plan) && (!wants_ram || cryo_reserve_cache(plan, &raised))) {
        if (decision->ranked)
            cryo_shape_ranked(plan);
        else if (cryo_shape_threaded(plan))
            cryo_route_cpu_job(plan);
    }
    cryo_candidates_free(plan);
    if (decision->lacked_memory) {
        cryo_decision_free(decision);
        decision->cpus_given = decision->cpus_asked;
        cryo_copy(decision->note, sizeof decision->note, "the filter ran out of memory");
    }
    if (decision->lacked_memory || decision->outcome == CRYO_REFUSED)
        *plan->given = *asked;
    else if (plan->asked != asked)
        cryo_plan_why(plan, CRYO_ASPECT_MEMORY, CRYO_CACHE_MARK,
                      cryo_show_size(plan->options->cache_mb).text);
    plan->asked = asked;
    if (decision->exclude || !cryo_request_equal(plan->asked, plan->given))
        decision->outcome = CRYO_SHAPED;
}

void cryo_decide(const struct cryo_site *site, const struct cryo_submission *submission,
                 struct cryo_decision *decision)
{
    struct cryo_identity identity;
    struct cryo_plan plan = {.site = site,
                             .asked = &submission->request,
                             .options = &submission->options,
                             .findings = &identity.findings,
                             .decision = decision,
                             .given = &decision->given};

    *decision = (struct cryo_decision){.outcome = CRYO_NOT_OURS, .given = submission->request};
    decision->cpus_asked = decision->cpus_given = cryo_request_task_cpus(plan.asked);
    if (!site->cluster || !find_partitions(&plan)) {
        cryo_plan_note(&plan, "%s",
                       site->cluster ? "its partition is not known"
                                     : "the node shapes are not known yet");
        return;
    }
    const struct stance stance = stance_of(&plan);
    if (stance.exempt) {
        cryo_plan_note(&plan, "the site exempts its user or partition");
        return;
    }
    if (submission->source.script &&
        strnlen(submission->source.script, CRYO_LARGEST_SCRIPT + 1) > CRYO_LARGEST_SCRIPT) {
        decision->oversized = true;
        cryo_plan_note(&plan, "its script is larger than %d MB", CRYO_LARGEST_SCRIPT >> 20);
        return;
    }
    plan.rules = cryo_settings_rules(site->settings, plan.partitions[0]->name);
    decision->audit = stance.audit;
    decision->node_settings = site->settings->for_nodes;

    struct cryo_error error;
    if (cryo_identify(site->settings, plan.rules, stance.allow_opt_out, &submission->options,
                      &submission->source, &identity, &error) != 0) {
        cryo_plan_refuse(&plan, CRYO_REFUSAL_BAD_OPTION, "%s", error.text);
        return;
    }
    cryo_copy(decision->note, sizeof decision->note, identity.remark);
    if (!identity.profile)
        return;
    decision->outcome = CRYO_KEPT;
    decision->profile = identity.profile;
    cryo_copy(decision->type, sizeof decision->type, identity.type);
    if (submission->options.bind_gpu_per_task && identity.profile->why_all_gpus)
        cryo_plan_refuse(&plan, CRYO_REFUSAL_BAD_OPTION,
                         "cannot have --cryo-bind=gpu-per-task, because %s; leave it out",
                         identity.profile->why_all_gpus);
    else
        apply_rules(&plan, identity.findings.profile != NULL,
                    submission->options.cache_mb && site->settings->cache.ram &&
                        !submission->has_cache_reserved);
}
