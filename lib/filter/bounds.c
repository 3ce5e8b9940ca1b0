/*
 * Keeps every change within the limits of the job's QOS, partition QOS, association and
 * reservation, and lets no fewer of the user's jobs run at once. Slurm lets some limits override
 * others; here the strictest counts. A job that is already past a limit may stay there.
 */
#include "filter/plan.h"

/* The strictest LimitFactor and UsageFactor among the job's QOSes. */
struct factors {
    double limit;
    double usage;
};

/* From Slurm 24.11 a job may name several. Returns false if one is not known. */
static bool add_qoses(struct cryo_plan *plan, const char *names, struct factors *factors)
{
    while (names && *names) {
        const size_t length = strcspn(names, ",");
        char name[256];

        cryo_copy(name, CRYO_MIN(sizeof name, length + 1), names);
        names += length + (names[length] == ',');

        const struct cryo_qos *qos = cryo_accounting_qos(plan->context->accounting, name);
        if (!qos)
            return false;
        cryo_limits_merge(&plan->limits, &qos->limits, 1);
        if (qos->limit_factor > 0)
            factors->limit = CRYO_MIN(factors->limit, qos->limit_factor);
        factors->usage = CRYO_MAX(factors->usage, qos->usage_factor);
    }
    return true;
}

/* A limit on a job's TRES-minutes is a limit on its size, for as long as it may run. */
static void divide_minutes(struct cryo_limits *limits, double minutes)
{
    for (size_t resource = 0; resource < CRYO_RESOURCE_COUNT; resource++) {
        const uint64_t budget = limits->value[CRYO_LIMIT_JOB_MINUTES][resource];
        uint64_t *most = &limits->value[CRYO_LIMIT_PER_JOB][resource];

        if (budget != CRYO_NO_LIMIT && (double)budget / minutes < (double)*most)
            *most = (uint64_t)((double)budget / minutes);
    }
}

static bool find_accounting_limits(struct cryo_plan *plan)
{
    const struct cryo_accounting *accounting = plan->context->accounting;
    const struct cryo_request *asked = plan->asked;
    struct factors factors = {1, 1};

    bool has_association = false;

    if (!accounting)
        return false;
    if (!cryo_accounting_enforces_limits(accounting))
        return true;
    for (size_t i = 0; i < plan->partition_count; i++) {
        const struct cryo_partition *partition = plan->partitions[i];
        const struct cryo_association *association =
            cryo_accounting_association(accounting, asked->uid, asked->account, partition->name);
        const char *qos = asked->qos || !association ? asked->qos : association->default_qos;

        if (!add_qoses(plan, partition->acls[CRYO_ACL_PARTITION_QOS], &factors) ||
            !add_qoses(plan, qos, &factors))
            return false;
        if (association)
            cryo_limits_merge(&plan->limits, &association->limits, factors.limit);
        has_association |= association != NULL;
    }
    divide_minutes(&plan->limits, CRYO_MAX(cryo_longest_minutes(plan), 1) * factors.usage);
    return has_association;
}

/* Returns false if we cannot tell what the reservation holds on one node. */
static bool find_reservation(struct cryo_plan *plan)
{
    const struct cryo_reservation *reservation =
        cryo_occupancy_reservation(plan->context->occupancy, plan->asked->reservation);

    if (!reservation || reservation->kind == CRYO_RESERVES_OTHER || reservation->node_count == 0)
        return false;
    plan->reservation = reservation;
    return reservation->kind == CRYO_RESERVES_NODES || reservation->node_count == 1;
}

/* Returns false, with a note, if the limits are not known. */
bool cryo_bounds_find(struct cryo_plan *plan)
{
    plan->limits = cryo_limits_none();
    if (plan->asked->reservation && !find_reservation(plan))
        return cryo_plan_leave(plan,
                               "the filter cannot tell what its reservation holds on each node");
    return !plan->context->has_accounting || find_accounting_limits(plan) ||
           cryo_plan_leave(plan, "the limits of its QOS and association are not known yet");
}

static uint64_t cluster_total(const struct cryo_cluster *cluster, enum cryo_resource resource)
{
    uint64_t total = 0;

    for (const struct cryo_shape *shape = cluster->shapes;
         shape < cluster->shapes + cluster->shape_count; shape++)
        total += shape->node_count * (resource == CRYO_RESOURCE_CPUS ? shape->cpus : shape->mem_mb);
    return total;
}

bool cryo_bounds_limit_billing(const struct cryo_plan *plan)
{
    const struct cryo_limits *limits = &plan->limits;

    for (size_t kind = CRYO_LIMIT_PER_JOB; kind < CRYO_LIMIT_KIND_COUNT; kind++)
        if (limits->value[kind][CRYO_RESOURCE_BILLING] != CRYO_NO_LIMIT)
            return true;
    return false;
}

/*
 * Under a shared limit, what one job gains the user's other jobs lose. A shared limit on nodes
 * counts too, because those jobs must then fit on the same nodes.
 */
static bool may_grow(const struct cryo_plan *plan, enum cryo_resource resource)
{
    const uint64_t shared = plan->limits.value[CRYO_LIMIT_SHARED][resource];

    if (plan->limits.value[CRYO_LIMIT_SHARED_MINUTES][resource] != CRYO_NO_LIMIT ||
        cryo_bounds_limit_billing(plan) ||
        plan->limits.value[CRYO_LIMIT_SHARED][CRYO_RESOURCE_NODES] <
            plan->context->cluster->node_count ||
        (plan->reservation && plan->reservation->kind == CRYO_RESERVES_CORES &&
         resource == CRYO_RESOURCE_CPUS))
        return false;
    return shared == CRYO_NO_LIMIT || (cryo_plan_sees_every_node(plan) &&
                                       shared >= cluster_total(plan->context->cluster, resource));
}

/* The most of a resource that the job may have on one node. `before` is its unfiltered total. */
static uint64_t max_allowed(const struct cryo_plan *plan, enum cryo_resource resource,
                            uint64_t before)
{
    const uint64_t per_job = plan->limits.value[CRYO_LIMIT_PER_JOB][resource];
    const uint64_t per_node = plan->limits.value[CRYO_LIMIT_PER_NODE][resource];
    const uint64_t in_all = may_grow(plan, resource) ? CRYO_MAX(per_job, before) : before;
    const uint64_t on_node =
        cryo_request_is_one_node(plan->asked) ? CRYO_MAX(per_node, before) : per_node;

    return CRYO_MIN(in_all, on_node);
}

static uint64_t min_allowed(const struct cryo_plan *plan, enum cryo_resource resource,
                            uint64_t before)
{
    const uint64_t *least = plan->limits.value[CRYO_LIMIT_MINIMUM];

    return least[CRYO_RESOURCE_BILLING] ? before : CRYO_MIN(least[resource], before);
}

/*
 * The fewest CPUs that Slurm could count against a limit. cpus_asked may be more: for 3 tasks on 2
 * nodes it is that of 4, since it counts the fullest node twice.
 */
static uint64_t cpus_charged(const struct cryo_plan *plan)
{
    const uint64_t asked = plan->decision->cpus_asked;
    const uint64_t on_one_node = asked / cryo_request_nodes(plan->asked);

    return CRYO_MIN(CRYO_MAX(on_one_node, cryo_request_task_cpus(plan->asked)), asked);
}

/* The count nearest to `cpus` that the limits allow. */
uint64_t cryo_bounds_cpus(struct cryo_plan *plan, uint64_t cpus)
{
    const uint64_t asked = plan->decision->cpus_asked;
    const uint64_t charged = cpus_charged(plan);
    const uint64_t before = cryo_slurm_model_allocated(plan, charged);
    const uint64_t unit = cryo_slurm_model_allocated(plan, 1);
    const uint64_t most = max_allowed(plan, CRYO_RESOURCE_CPUS, before);
    /* Slurm checks the CPUs that were asked for, and then those that it would allocate. */
    const uint64_t whole = most == before ? charged : CRYO_MAX(most - most % unit, 1);
    const uint64_t least = min_allowed(plan, CRYO_RESOURCE_CPUS, asked);
    const uint64_t bounded = CRYO_MAX(CRYO_MIN(cpus, whole), least);

    if (bounded != cpus && bounded == asked)
        cryo_plan_note(
            plan, "its CPUs are not %s, because of a limit on its QOS, association or reservation",
            cpus > asked ? "raised" : "cut");
    else if (bounded != cpus)
        cryo_plan_why(plan, CRYO_ASPECT_CPUS, "%s that its QOS or association allows",
                      bounded < cpus ? "the most" : "the fewest");
    return bounded;
}

/* What Slurm would charge a request to its limits, on that many nodes. */
static void measure(const struct cryo_plan *plan, const struct cryo_request *request,
                    uint32_t nodes, uint64_t cpus, uint64_t amounts[CRYO_RESOURCE_BILLING])
{

    struct cryo_gpus gpus;

    cryo_request_gpus_on(request, 1, &gpus);

    const uint64_t all_gpus =
        cryo_times(cryo_gpus_total(&gpus), cryo_request_has_gpus_by_node(request) ? nodes : 1);
    const struct cryo_memory_need memory = cryo_memory_need(plan, request->memory, cpus, all_gpus);
    const bool is_per_node = !memory.per_cpu && request->memory.kind != CRYO_MEM_PER_GPU;
    const uint64_t mb = memory.mb ? memory.mb : cryo_candidates_sizes(plan).max_mem_mb;

    amounts[CRYO_RESOURCE_CPUS] = cryo_slurm_model_allocated(plan, cpus);
    amounts[CRYO_RESOURCE_MEMORY] = cryo_times(mb, is_per_node ? nodes : 1);
    amounts[CRYO_RESOURCE_NODES] = nodes;
    amounts[CRYO_RESOURCE_GPUS] = all_gpus;
}

/* The final check that a job which was put on one node is within its limits. */
bool cryo_bounds_hold(const struct cryo_plan *plan)
{
    const struct cryo_decision *decision = plan->decision;
    const bool may_spread = !cryo_request_is_one_node(plan->asked);
    uint64_t before[CRYO_RESOURCE_BILLING];
    uint64_t after[CRYO_RESOURCE_BILLING];

    if (plan->given->max_nodes != 1)
        return true;
    if (may_spread &&
        (plan->limits.value[CRYO_LIMIT_MINIMUM][CRYO_RESOURCE_BILLING] ||
         plan->limits.value[CRYO_LIMIT_PER_NODE][CRYO_RESOURCE_BILLING] != CRYO_NO_LIMIT))
        return false;
    measure(plan, plan->asked, decision->nodes_asked, cpus_charged(plan), before);
    measure(plan, plan->given, 1, decision->cpus_given, after);
    /* A job that Slurm may spread can reach a minimum by taking more nodes than it needs. */
    for (enum cryo_resource resource = 0; resource < CRYO_RESOURCE_BILLING; resource++)
        if (after[resource] > max_allowed(plan, resource, before[resource]) ||
            after[resource] < min_allowed(plan, resource, before[resource]) ||
            (may_spread && after[resource] < plan->limits.value[CRYO_LIMIT_MINIMUM][resource]))
            return false;
    return decision->cpus_given >= min_allowed(plan, CRYO_RESOURCE_CPUS, decision->cpus_asked);
}
