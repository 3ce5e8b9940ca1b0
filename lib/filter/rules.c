/*
 * Applies the rules to a job. If the result could keep the job from starting, it tries again with
 * fewer changes allowed. --cryo-min-vram and a RAM cache are always granted or refused.
 */
#include "filter/plan.h"

/* What is wrong with the result of one attempt. */
struct problems {
    bool exceeds_limit;
    bool needs_down_nodes;
    bool drops_option;
};

bool cryo_fit(struct cryo_plan *plan)
{
    return cryo_keeps_tasks(plan) ? cryo_fit_ranked(plan) : cryo_fit_threaded(plan);
}

static void apply(struct cryo_plan *plan, struct problems *problems)
{
    const bool had_up_nodes = cryo_candidates_can_start(plan, 0);

    if (plan->allowed_changes == CRYO_OPTIONS_ONLY) {
        if (plan->options->min_vram_mb)
            cryo_require_ranked_gpus(plan);
    } else if (cryo_fit(plan)) {
        problems->exceeds_limit = !cryo_bounds_hold(plan) ||
                                  !cryo_candidates_are_admitted(plan, plan->decision->cpus_given);
        if (!problems->exceeds_limit && !plan->decision->ranked)
            cryo_route_cpu_job(plan);
    }

    const bool is_moved = !cryo_equal(plan->given->partitions, plan->asked->partitions);
    problems->needs_down_nodes =
        had_up_nodes && !is_moved && !cryo_request_equal(plan->given, plan->asked) &&
        !cryo_candidates_can_start(plan,
                                   plan->given->max_nodes == 1 ? plan->decision->cpus_given : 0);
    if (!problems->exceeds_limit)
        cryo_require_whole_cache(plan);
}

/* If the CPUs rose, memory per CPU may hold the cache and still be the figure that was asked. */
static void record_cache(struct cryo_plan *plan, struct cryo_memory asked)
{
    const struct cryo_shown size = cryo_show_size(plan->cache_mb);

    plan->decision->cache_added = true;
    if (plan->given->memory.kind == asked.kind && plan->given->memory.mb == asked.mb)
        cryo_plan_note(plan, "its memory now includes a RAM cache of %s", size.text);
    else
        cryo_plan_why(plan, CRYO_ASPECT_MEMORY, "with a RAM cache of %s", size.text);
}

/* Takes a copy of the plan, so that only the decision outlives the attempt. */
static struct problems attempt(struct cryo_plan plan, bool only_up)
{
    struct cryo_decision *decision = plan.decision;
    const struct cryo_request *asked = plan.asked;
    struct cryo_request raised = *asked;
    struct problems problems = {0};

    plan.only_up = only_up;
    if (cryo_candidates_gather(&plan) && (!plan.wants_cache || cryo_reserve_cache(&plan, &raised)))
        apply(&plan, &problems);
    cryo_candidates_free(&plan);
    if (decision->outcome == CRYO_REFUSED || decision->out_of_memory) {
        *plan.given = *asked;
        return (struct problems){0};
    }
    if (plan.cache_mb)
        record_cache(&plan, asked->memory);
    problems.drops_option = (plan.options->min_vram_mb && !plan.has_vram) ||
                            (plan.wants_cache && !decision->holds_cache);
    return problems;
}

/* Starts afresh from `initial`. If the result needs nodes that are down, tries without them. */
static struct problems attempt_with(struct cryo_plan *plan,
                                    enum cryo_allowed_changes allowed_changes,
                                    const struct cryo_decision *initial)
{
    cryo_decision_free(plan->decision);
    *plan->decision = *initial;
    plan->allowed_changes = allowed_changes;

    const struct problems problems = attempt(*plan, false);
    if (!problems.needs_down_nodes)
        return problems;

    struct cryo_decision first = *plan->decision;
    *plan->decision = *initial;

    const struct problems second = attempt(*plan, true);
    if (plan->decision->outcome != CRYO_REFUSED && !second.drops_option) {
        cryo_decision_free(&first);
        return second;
    }
    /* The nodes that are up cannot run the job, so the first result stands. */
    cryo_decision_free(plan->decision);
    *plan->decision = first;
    return problems;
}

static void grant_options(struct cryo_plan *plan, const struct cryo_decision *initial)
{
    char why[sizeof initial->note];

    if (!attempt_with(plan, CRYO_OPTIONS_ONLY, initial).drops_option)
        return;
    cryo_copy(why, sizeof why, plan->decision->note + strlen(initial->note));
    cryo_refuse_option(plan, why + strspn(why, "; "));
}

void cryo_apply_rules(struct cryo_plan *plan)
{
    struct cryo_decision *decision = plan->decision;
    struct cryo_decision initial = *decision;
    struct problems problems = {.drops_option = true};

    if (plan->allowed_changes == CRYO_MAY_RESIZE)
        problems = attempt_with(plan, CRYO_MAY_RESIZE, &initial);
    if (problems.exceeds_limit) {
        cryo_append(initial.note, sizeof initial.note,
                    "%sresizing it would break a limit of its QOS, association or partitions",
                    initial.note[0] ? "; " : "");
        problems = attempt_with(plan, CRYO_SAME_SIZE, &initial);
    }
    if (problems.exceeds_limit) {
        cryo_decision_free(decision);
        *decision = initial;
    }
    if ((problems.exceeds_limit || problems.drops_option) &&
        (plan->wants_cache || plan->options->min_vram_mb)) {
        cryo_copy(initial.note, sizeof initial.note, decision->note);
        grant_options(plan, &initial);
    }
    if (decision->out_of_memory) {
        cryo_decision_free(decision);
        *decision = initial;
        decision->out_of_memory = true;
        cryo_copy(decision->note, sizeof decision->note, "the filter ran out of memory");
    }
    if (decision->exclude || !cryo_request_equal(plan->asked, plan->given))
        decision->outcome = CRYO_CHANGED;
}
