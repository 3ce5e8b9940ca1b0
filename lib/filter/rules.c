/*
 * Applying the rules to a job, and again with less freedom if the result could keep it from
 * starting. Whatever else happens, --cryo-min-vram and a RAM cache are granted or refused.
 */
#include "filter/plan.h"

/* What is wrong with the result of one attempt. */
struct faults {
    bool passes_limit;
    bool needs_down_nodes;
    bool drops_option;
};

static void apply(struct cryo_plan *plan, struct faults *faults)
{
    const bool had_up_nodes = cryo_candidates_can_start(plan, 0);

    if (plan->freedom == CRYO_OPTIONS_ONLY) {
        if (plan->options->min_vram_mb)
            cryo_require_ranked_gpus(plan);
    } else if (cryo_shape(plan)) {
        faults->passes_limit = !cryo_bounds_hold(plan) ||
                               !cryo_candidates_are_admitted(plan, plan->decision->cpus_given);
        if (!faults->passes_limit && !plan->decision->ranked)
            cryo_route_cpu_job(plan);
    }

    const bool is_moved = !cryo_equal(plan->given->partitions, plan->asked->partitions);
    faults->needs_down_nodes =
        had_up_nodes && !is_moved && !cryo_request_equal(plan->given, plan->asked) &&
        !cryo_candidates_can_start(plan,
                                   plan->given->max_nodes == 1 ? plan->decision->cpus_given : 0);
    if (!faults->passes_limit)
        cryo_require_whole_cache(plan);
}

/* With more CPUs, memory per CPU can hold the cache and yet be the figure that was asked. */
static void record_cache(struct cryo_plan *plan, struct cryo_memory asked)
{
    const struct cryo_shown size = cryo_show_size(plan->cache_mb);

    if (plan->given->memory.kind == asked.kind && plan->given->memory.mb == asked.mb)
        cryo_plan_note(plan, "its memory is more " CRYO_CACHE_MARK "%s", size.text);
    else
        cryo_plan_why(plan, CRYO_ASPECT_MEMORY, "%s%s", CRYO_CACHE_MARK, size.text);
}

static struct faults attempt(struct cryo_plan plan, bool wants_ram)
{
    struct cryo_decision *decision = plan.decision;
    const struct cryo_request *asked = plan.asked;
    struct cryo_request raised = *asked;
    struct faults faults = {0};

    if (cryo_candidates_gather(&plan) && (!wants_ram || cryo_reserve_cache(&plan, &raised)))
        apply(&plan, &faults);
    cryo_candidates_free(&plan);
    if (decision->outcome == CRYO_REFUSED || decision->lacked_memory) {
        *plan.given = *asked;
        return (struct faults){0};
    }
    if (plan.cache_mb)
        record_cache(&plan, asked->memory);
    faults.drops_option =
        (plan.options->min_vram_mb && !plan.has_vram) || (wants_ram && !decision->holds_cache);
    return faults;
}

/* Tries again on the nodes that are up. If they cannot run the job, the first result stands. */
static struct faults attempt_on_up_nodes(struct cryo_plan *plan, const struct cryo_decision *blank,
                                         struct faults faults, bool wants_ram)
{
    struct cryo_decision first = *plan->decision;

    *plan->decision = *blank;
    plan->only_up = true;

    const struct faults second = attempt(*plan, wants_ram);
    if (plan->decision->outcome != CRYO_REFUSED && !second.drops_option) {
        cryo_decision_free(&first);
        return second;
    }
    cryo_decision_free(plan->decision);
    *plan->decision = first;
    plan->only_up = false;
    return faults;
}

static struct faults attempt_with(struct cryo_plan *plan, enum cryo_freedom freedom,
                                  const struct cryo_decision *blank, bool wants_ram)
{
    cryo_decision_free(plan->decision);
    *plan->decision = *blank;
    plan->freedom = freedom;
    plan->only_up = false;

    const struct faults faults = attempt(*plan, wants_ram);
    return faults.needs_down_nodes ? attempt_on_up_nodes(plan, blank, faults, wants_ram) : faults;
}

static void grant_options(struct cryo_plan *plan, const struct cryo_decision *blank, bool wants_ram)
{
    char why[sizeof blank->note];

    if (!attempt_with(plan, CRYO_OPTIONS_ONLY, blank, wants_ram).drops_option)
        return;
    cryo_copy(why, sizeof why, plan->decision->note + strlen(blank->note));
    cryo_plan_refuse(plan, CRYO_REFUSAL_BAD_OPTION, "cannot have %s, because %s; leave it out",
                     plan->options->min_vram_mb ? "--cryo-min-vram" : "a RAM cache",
                     why + strspn(why, "; "));
}

void cryo_apply_rules(struct cryo_plan *plan, bool wants_ram)
{
    struct cryo_decision *decision = plan->decision;
    struct cryo_decision blank = *decision;
    struct faults faults = {.drops_option = true};

    if (plan->freedom == CRYO_MAY_RESIZE)
        faults = attempt_with(plan, CRYO_MAY_RESIZE, &blank, wants_ram);
    if (faults.passes_limit) {
        cryo_append(blank.note, sizeof blank.note,
                    "%sa limit of its QOS, association or partitions is in the way",
                    blank.note[0] ? "; " : "");
        faults = attempt_with(plan, CRYO_SAME_SIZE, &blank, wants_ram);
    }
    if (faults.passes_limit) {
        cryo_decision_free(decision);
        *decision = blank;
    }
    if ((faults.passes_limit || faults.drops_option) && (wants_ram || plan->options->min_vram_mb)) {
        cryo_copy(blank.note, sizeof blank.note, decision->note);
        grant_options(plan, &blank, wants_ram);
    }
    if (decision->lacked_memory) {
        cryo_decision_free(decision);
        *decision = blank;
        decision->lacked_memory = true;
        cryo_copy(decision->note, sizeof decision->note, "the filter ran out of memory");
    }
    if (decision->exclude || !cryo_request_equal(plan->asked, plan->given))
        decision->outcome = CRYO_SHAPED;
}
