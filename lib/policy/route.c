/* Moving a CPU-only job to its partition's cpu_jobs_to, when it is sure to be let in there. */
#include "policy/plan.h"

static const char *destination_of(const struct cryo_settings *settings, const char *partition)
{
    const struct cryo_rules *all = settings->partitions.items;

    /* A destination keeps its jobs, so that deciding twice moves a job only once. */
    for (size_t i = 0; i < settings->partitions.count; i++)
        if (cryo_equal(all[i].cpu_jobs_to, partition))
            return NULL;
    if (cryo_equal(settings->site.cpu_jobs_to, partition))
        return NULL;
    return cryo_settings_rules(settings, partition)->cpu_jobs_to;
}

/* A job that could use several partitions moves only if they all lead to one place. */
static const char *common_destination(const struct cryo_plan *plan)
{
    const char *common = destination_of(plan->site->settings, plan->partitions[0]->name);

    for (size_t i = 1; common && i < plan->partition_count; i++)
        if (!cryo_equal(common, destination_of(plan->site->settings, plan->partitions[i]->name)))
            return NULL;
    return common;
}

/* Groups, and an account or QOS that was not typed, are unknown here: the gate must be the same. */
static bool passes_gate(const struct cryo_plan *plan, const struct cryo_partition *to,
                        enum cryo_gate gate)
{
    const bool by_account = gate == CRYO_GATE_ALLOW_ACCOUNTS || gate == CRYO_GATE_DENY_ACCOUNTS;
    const bool by_qos = gate == CRYO_GATE_ALLOW_QOS || gate == CRYO_GATE_DENY_QOS;
    const bool denies = gate == CRYO_GATE_DENY_ACCOUNTS || gate == CRYO_GATE_DENY_QOS;
    const char *typed = by_account ? plan->asked->account : by_qos ? plan->asked->qos : NULL;

    if (!to->gates[gate])
        return true;
    if (typed)
        return cryo_list_has(to->gates[gate], ',', typed, strlen(typed)) != denies;
    for (size_t i = 0; i < plan->partition_count; i++)
        if (!cryo_equal(to->gates[gate], plan->partitions[i]->gates[gate]))
            return false;
    return true;
}

static bool has_time(const struct cryo_plan *plan, const struct cryo_partition *to)
{
    if (plan->asked->minutes)
        return plan->asked->minutes <= to->max_minutes;
    for (size_t i = 0; i < plan->partition_count; i++)
        if (to->default_minutes < plan->partitions[i]->default_minutes)
            return false;
    return true;
}

/* Why the job must stay where it is, or NULL. */
static const char *obstacle(const struct cryo_plan *plan, const struct cryo_partition *to)
{
    if (!to)
        return "there is no such partition";
    if (to->closed || to->spans_nodes || to->exclusive ||
        (to->refuses_root && plan->asked->uid == 0))
        return "it is not open to this job";
    if (plan->asked->has_preference)
        return "it may lack the features that the job prefers";
    for (size_t gate = 0; gate < CRYO_GATE_COUNT; gate++)
        if (!passes_gate(plan, to, (enum cryo_gate)gate))
            return "it may not let this user in";
    return has_time(plan, to) ? NULL : "its time limit is shorter";
}

/* The memory that a shaped job is sure of; "all of it" depends on the node. */
static uint64_t sure_mem_mb(const struct cryo_plan *plan)
{
    struct cryo_plan shaped = *plan;

    shaped.asked = plan->given;
    const uint64_t mb = cryo_memory_need(&shaped, plan->decision->cpus_given, 0).mb;
    return mb ? mb : cryo_candidates_limits(plan).least_mem_mb;
}

/* Shapes the job again for the other partition, and takes that if it loses no CPUs or memory. */
static bool move(struct cryo_plan *plan, const struct cryo_partition *to)
{
    struct cryo_decision *here = plan->decision;
    const struct cryo_memory_need memory = cryo_memory_need(plan, here->cpus_given, 0);
    struct cryo_request asked = *plan->asked;
    struct cryo_decision decision = *here;
    struct cryo_plan there = *plan;

    asked.partitions = to->name;
    there.asked = &asked;
    there.decision = &decision;
    there.given = &decision.given;
    there.partitions[0] = to;
    there.partition_count = 1;
    there.rules = cryo_settings_rules(plan->site->settings, to->name);

    bool fits = cryo_candidates_gather(&there);
    if (fits && here->given.memory.kind != asked.memory.kind && !asked.memory.kind) {
        asked.memory = here->given.memory; /* this partition's default, already made a total */
    } else if (fits && !asked.memory.kind &&
               cryo_memory_need(&there, here->cpus_given, 0).mb != memory.mb) {
        asked.memory = (struct cryo_memory){CRYO_MEM_PER_NODE, memory.mb};
        cryo_plan_why(&there, CRYO_ASPECT_MEMORY, "the default where it was submitted");
        fits = !asked.client_waits && !plan->findings->reads_mem_per_cpu && !memory.uncertain;
    }
    decision.given = asked;
    decision.note[0] = '\0';
    fits = fits && cryo_shape_threaded(&there) && decision.cpus_given >= here->cpus_given &&
           sure_mem_mb(&there) >= sure_mem_mb(plan);
    cryo_candidates_free(&there);
    here->lacked_memory |= decision.lacked_memory;
    if (fits)
        *here = decision;
    return fits;
}

void cryo_route_cpu_job(struct cryo_plan *plan)
{
    const char *name = common_destination(plan);

    if (!name || plan->gpus.kinds || plan->asked->has_reservation || cryo_stock_exclusive(plan))
        return;

    const struct cryo_partition *to =
        cryo_cluster_partition(plan->site->cluster, name, strlen(name));
    const char *why_not = obstacle(plan, to);
    if (!why_not && move(plan, to))
        cryo_plan_why(plan, CRYO_ASPECT_PARTITION, "where the site runs CPU-only jobs");
    else
        cryo_plan_note(plan, "not moved to partition %s: %s", name,
                       why_not ? why_not : "it would not fit there");
}
