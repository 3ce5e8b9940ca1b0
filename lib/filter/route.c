/* Moving a CPU-only job to its partition's cpu_jobs_to, when it is sure to be let in there. */
#include "filter/plan.h"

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

/*
 * Unless it allows an account or QOS that the job names, a list must be the same in both places.
 * Groups are not looked up, and a list that denies an account denies those below it too.
 */
static bool passes_gate(const struct cryo_plan *plan, const struct cryo_partition *to,
                        enum cryo_gate gate)
{
    const char *typed = gate == CRYO_GATE_ALLOW_ACCOUNTS ? plan->asked->account
                        : gate == CRYO_GATE_ALLOW_QOS    ? plan->asked->qos
                                                         : NULL;

    if (!to->gates[gate])
        return true;
    if (typed && cryo_list_has(to->gates[gate], ',', typed, strlen(typed)))
        return true;
    for (size_t i = 0; i < plan->partition_count; i++)
        if (!cryo_equal(to->gates[gate], plan->partitions[i]->gates[gate]))
            return false;
    return true;
}

/* A job must neither lose time, nor gain more than it could have had where it was sent. */
static bool has_same_time(const struct cryo_plan *plan, const struct cryo_partition *to)
{
    const uint32_t typed = plan->asked->minutes;

    for (size_t i = 0; i < plan->partition_count; i++) {
        const struct cryo_partition *from = plan->partitions[i];

        if ((typed ? typed : to->default_minutes) > from->max_minutes ||
            (!typed && to->default_minutes < from->default_minutes))
            return false;
    }
    return typed <= to->max_minutes;
}

static bool lifts(uint64_t from, uint64_t to)
{
    return from && (!to || to > from);
}

/* Two associations are as good as one if they differ in nothing that a job can meet. */
static bool is_alike(const struct cryo_plan *plan, const struct cryo_association *a,
                     const struct cryo_association *b)
{
    return a && b &&
           (a == b || (!a->limits.any && !b->limits.any && a->parent_id == b->parent_id &&
                       !plan->asked->qos && cryo_equal(a->default_qos, b->default_qos)));
}

/* Why the job would be under other limits there, or NULL. */
static const char *other_limits(const struct cryo_plan *plan, const struct cryo_partition *from,
                                const struct cryo_partition *to)
{
    const struct cryo_accounting *accounting = plan->site->accounting;
    const struct cryo_request *asked = plan->asked;

    if (from->closed)
        return "the partition that it was sent to is closed";
    if (lifts(from->max_cpus_per_node, to->max_cpus_per_node) ||
        lifts(from->max_cpus_per_socket, to->max_cpus_per_socket) ||
        lifts(from->max_mem_per_cpu_mb, to->max_mem_per_cpu_mb) ||
        lifts(from->max_mem_per_node_mb, to->max_mem_per_node_mb))
        return "that would lift its partition's limit on CPUs or memory";
    if (!plan->site->has_accounting)
        return NULL;
    if (!cryo_equal(from->gates[CRYO_GATE_QOS], to->gates[CRYO_GATE_QOS]))
        return "the two have different QOSes";
    if (cryo_bounds_limit_billing(plan) ||
        plan->limits.value[CRYO_LIMIT_LEAST][CRYO_RESOURCE_BILLING])
        return "it has a limit on billing, which may be weighed differently there";
    if (!is_alike(plan,
                  cryo_accounting_association(accounting, asked->uid, asked->account, from->name),
                  cryo_accounting_association(accounting, asked->uid, asked->account, to->name)))
        return "its user does not have the same association there";
    return NULL;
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
    for (size_t i = 0; i < plan->partition_count; i++) {
        const char *why = other_limits(plan, plan->partitions[i], to);

        if (why)
            return why;
    }
    return has_same_time(plan, to) ? NULL : "its time limit is different";
}

/* The memory that a shaped job is sure of; "all of it" depends on the node. */
static uint64_t sure_mem_mb(const struct cryo_plan *plan)
{
    struct cryo_plan shaped = *plan;

    shaped.asked = plan->given;
    const uint64_t mb = cryo_memory_need(&shaped, plan->decision->cpus_given, 0).mb;
    return mb ? mb : cryo_candidates_sizes(plan).least_mem_mb;
}

/* The default memory of the partitions that it was sent to, as a request. */
static struct cryo_memory as_asked_here(const struct cryo_plan *plan,
                                        const struct cryo_memory_need *memory)
{
    const uint64_t cpus = cryo_slurm_model_allocated(plan, plan->decision->cpus_asked);

    if (memory->per_cpu && cryo_memory_stays_per_cpu(plan))
        return (struct cryo_memory){CRYO_MEM_PER_CPU, cryo_div_up(memory->mb, cpus)};
    return (struct cryo_memory){CRYO_MEM_PER_NODE, memory->mb};
}

/* Shapes the job again for the other partition, and takes that if it loses no CPUs or memory. */
static bool move(struct cryo_plan *plan, const struct cryo_partition *to)
{
    struct cryo_decision *here = plan->decision;
    const struct cryo_memory_need memory = cryo_memory_need(plan, here->cpus_asked, 0);
    struct cryo_request asked = *plan->asked;
    struct cryo_decision decision = *here;
    struct cryo_plan there = *plan;

    asked.partitions = to->name;
    there.asked = &asked;
    there.decision = &decision;
    there.given = &decision.given;
    there.partitions[0] = to;
    there.partition_count = 1;
    there.only_up = true;
    there.rules = cryo_settings_rules(plan->site->settings, to->name);

    bool fits = cryo_candidates_gather(&there);
    if (fits && here->given.memory.kind == CRYO_MEM_PER_NODE && !asked.memory.kind) {
        asked.memory = here->given.memory; /* this partition's default, already made a total */
    } else if (fits && !asked.memory.kind &&
               cryo_memory_need(&there, here->cpus_asked, 0).mb != memory.mb) {
        asked.memory = as_asked_here(plan, &memory);
        cryo_plan_why(&there, CRYO_ASPECT_MEMORY, "the default where it was submitted");
        fits = !asked.client_waits && !memory.uncertain;
    }
    decision.given = asked;
    decision.note[0] = '\0';
    fits = fits && cryo_shape(&there) && decision.cpus_given >= here->cpus_given &&
           sure_mem_mb(&there) >= sure_mem_mb(plan) && cryo_bounds_hold(&there);
    cryo_candidates_free(&there);
    here->lacked_memory |= decision.lacked_memory;
    if (fits)
        *here = decision;
    return fits;
}

void cryo_route_cpu_job(struct cryo_plan *plan)
{
    const char *name = common_destination(plan);

    if (!name || plan->gpus.kinds || plan->asked->reservation || cryo_slurm_model_exclusive(plan) ||
        (plan->asked->memory.kind && cryo_memory_is_all(plan)))
        return;

    const struct cryo_partition *to =
        cryo_cluster_partition(plan->site->cluster, name, strlen(name));
    const char *why_not = obstacle(plan, to);
    if (!why_not && move(plan, to))
        cryo_plan_why(plan, CRYO_ASPECT_PARTITION, "where the site runs CPU-only jobs");
    else
        cryo_plan_note(plan, "not moved to partition %s: %s", name,
                       why_not ? why_not : "no node that is up there would hold it");
}
