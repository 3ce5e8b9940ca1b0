/* The kinds of node that a job could use, and what each could give it. */
#include <stdlib.h>

#include "filter/constraint.h"
#include "filter/plan.h"

static bool has_features(const struct cryo_request *request, const struct cryo_shape *shape,
                         size_t group)
{
    return !request->constraint ||
           cryo_constraint_matches(request->constraint, shape->groups[group].features);
}

/* Adds to counts, for each shape, the listed nodes that have the features asked for. */
static void count_hosts(const struct cryo_plan *plan, struct cryo_hosts hosts, size_t *counts)
{
    const struct cryo_cluster *cluster = plan->site->cluster;

    for (size_t i = 0; i < hosts.count; i++) {
        const struct cryo_node *node = cryo_cluster_node(cluster, hosts.names[i]);

        if (node && has_features(plan->asked, &cluster->shapes[node->shape], node->group))
            counts[node->shape]++;
    }
}

/* By its node lists, reservation and constraint. */
bool cryo_node_is_allowed(const struct cryo_plan *plan, size_t index)
{
    const struct cryo_cluster *cluster = plan->site->cluster;
    const struct cryo_node *node = &cluster->nodes[index];

    return (!plan->listed || plan->listed[index]) &&
           has_features(plan->asked, &cluster->shapes[node->shape], node->group);
}

static bool has_group_with_features(const struct cryo_plan *plan, const struct cryo_shape *shape)
{
    for (size_t group = 0; group < shape->group_count; group++)
        if (has_features(plan->asked, shape, group))
            return true;
    return false;
}

static void mark_hosts(const struct cryo_plan *plan, struct cryo_hosts hosts, bool value)
{
    const struct cryo_cluster *cluster = plan->site->cluster;

    for (size_t i = 0; i < hosts.count; i++) {
        const struct cryo_node *node = cryo_cluster_node(cluster, hosts.names[i]);

        if (node)
            plan->listed[node - cluster->nodes] = value;
    }
}

/* Fills in plan->listed, and counts the nodes of each shape that the job may then use. */
static void apply_node_lists(const struct cryo_plan *plan, size_t *counts)
{
    const struct cryo_cluster *cluster = plan->site->cluster;
    const struct cryo_request *asked = plan->asked;

    if (asked->required.count)
        mark_hosts(plan, asked->required, true);
    else if (plan->reservation)
        for (size_t i = 0; i < plan->reservation->node_count; i++)
            plan->listed[plan->reservation->nodes[i]] = true;
    else
        memset(plan->listed, true, cluster->node_count);
    mark_hosts(plan, asked->excluded, false);
    for (size_t i = 0; i < cluster->node_count; i++)
        counts[cluster->nodes[i].shape] += cryo_node_is_allowed(plan, i);
}

static bool has_hardware(const struct cryo_request *request, const struct cryo_shape *shape)
{
    return cryo_gres_has_others(shape->gres, request->gres) && shape->tmp_mb >= request->tmp_mb &&
           shape->sockets >= request->sockets_per_node &&
           shape->cpus / shape->threads / shape->sockets >= request->cores_per_socket;
}

static struct cryo_candidate candidate_for(const struct cryo_plan *plan,
                                           const struct cryo_partition *partition,
                                           const struct cryo_shape *shape)
{
    const uint32_t wanted = plan->asked->threads_per_core;
    const uint32_t threads = wanted && wanted < shape->threads ? wanted : shape->threads;
    const uint32_t cpus = cryo_partition_cpus(partition, shape);

    return (struct cryo_candidate){
        .shape = shape,
        .partition = partition,
        .node_cpus = CRYO_MAX(shape->cpus / shape->threads, 1) * threads,
        .core_cpus = threads,
        .cpus = CRYO_MAX(cpus / shape->threads, 1) * threads,
    };
}

/* counts is NULL for a job with no node lists. */
static void add_partition(struct cryo_plan *plan, const struct cryo_partition *partition,
                          const size_t *counts)
{
    const struct cryo_rules *rules = cryo_settings_rules(plan->site->settings, partition->name);

    for (size_t i = 0; i < partition->shape_count; i++) {
        const size_t index = partition->shapes[i];
        const struct cryo_shape *shape = &plan->site->cluster->shapes[index];

        if (!(counts ? counts[index] > 0 : has_group_with_features(plan, shape)) ||
            !has_hardware(plan->asked, shape))
            continue;

        struct cryo_candidate *candidate = &plan->candidates[plan->candidate_count];
        *candidate = candidate_for(plan, partition, shape);
        candidate->rules = rules;
        candidate->up_cpus = cryo_candidate_up_cpus(plan, candidate);
        if (plan->only_up)
            candidate->cpus = candidate->up_cpus;
        plan->candidate_count += candidate->cpus > 0;
    }
}

bool cryo_candidates_gather(struct cryo_plan *plan)
{
    const struct cryo_request *asked = plan->asked;
    const struct cryo_cluster *cluster = plan->site->cluster;
    const bool has_lists = asked->required.count || asked->excluded.count || plan->reservation;
    size_t most = 1;

    for (size_t i = 0; i < plan->partition_count; i++)
        most += plan->partitions[i]->shape_count;
    plan->candidates = reallocarray(NULL, most, sizeof *plan->candidates);
    plan->candidate_count = 0;
    plan->listed = has_lists ? calloc(cluster->node_count + 1, sizeof(bool)) : NULL;
    plan->excluded = has_lists ? calloc(cluster->shape_count + 1, sizeof(size_t)) : NULL;
    size_t *counts = has_lists ? calloc(cluster->shape_count + 1, sizeof(size_t)) : NULL;

    const bool has_memory =
        plan->candidates && (!has_lists || (plan->listed && plan->excluded && counts));
    if (has_memory && has_lists) {
        count_hosts(plan, asked->excluded, plan->excluded);
        apply_node_lists(plan, counts);
    }
    for (size_t i = 0; has_memory && i < plan->partition_count; i++)
        if (!plan->partitions[i]->spans_nodes || plan->freedom == CRYO_OPTIONS_ONLY)
            add_partition(plan, plan->partitions[i], counts);
    free(counts);
    if (!has_memory)
        return cryo_plan_lacks_memory(plan);
    for (size_t i = 0; i < plan->candidate_count; i++)
        if (plan->candidates[i].shape->gpus_unknown)
            return cryo_plan_keep(plan, "a node's GRES could not be read: %s",
                                  plan->candidates[i].shape->gres);
    return plan->candidate_count > 0 ||
           cryo_plan_keep(
               plan, "no one node matches its partition, constraint, GRES, --tmp and node lists");
}

void cryo_candidates_free(struct cryo_plan *plan)
{
    free(plan->candidates);
    free(plan->listed);
    free(plan->excluded);
}

bool cryo_candidates_narrow(struct cryo_plan *plan,
                            bool (*passes)(const struct cryo_candidate *candidate,
                                           const struct cryo_plan *plan, const void *context),
                            const void *context)
{
    size_t kept = 0;

    for (size_t i = 0; i < plan->candidate_count; i++)
        if (passes(&plan->candidates[i], plan, context))
            plan->candidates[kept++] = plan->candidates[i];
    if (kept)
        plan->candidate_count = kept;
    return kept > 0;
}

bool cryo_shape_holds(const struct cryo_shape *shape, const struct cryo_gpus *gpus)
{
    for (size_t i = 0; i < gpus->kinds; i++)
        if (cryo_gpus_of_type(&shape->gpus, gpus->kind[i].type) < gpus->kind[i].count)
            return false;
    return cryo_gpus_total(&shape->gpus) >= cryo_gpus_total(gpus);
}

/* Slurm tells only which sockets have GPUs of a type, so they are taken to be spread evenly. */
static uint64_t sockets_for(const struct cryo_shape *shape, const struct cryo_gpu_kind *wanted)
{
    uint64_t sockets = 0;

    for (size_t i = 0; i < shape->gpus.kinds; i++) {
        const struct cryo_gpu_kind *kind = &shape->gpus.kind[i];

        if (wanted->type[0] && strcmp(wanted->type, kind->type) != 0)
            continue;
        if (kind->sockets == 0)
            return shape->sockets;
        sockets |= kind->sockets;
    }
    if (sockets == 0)
        return shape->sockets;

    const uint64_t per_socket = cryo_div_up(cryo_gpus_of_type(&shape->gpus, wanted->type),
                                            (uint64_t)__builtin_popcountll(sockets));
    return cryo_div_up(wanted->count, per_socket);
}

/* With enforce-binding, a job has only the cores on its GPUs' sockets. */
uint32_t cryo_candidate_reach(const struct cryo_candidate *candidate,
                              const struct cryo_request *request, const struct cryo_gpus *gpus)
{
    const uint32_t cores = candidate->node_cpus / candidate->core_cpus;
    uint64_t sockets = request->gpus[CRYO_PER_SOCKET].kinds ? request->sockets_per_node : 0;

    if (!request->enforce_binding || gpus->kinds == 0)
        return candidate->cpus;
    for (size_t i = 0; i < gpus->kinds; i++) {
        const uint64_t needed = sockets_for(candidate->shape, &gpus->kind[i]);

        sockets = CRYO_MAX(sockets, needed);
    }

    const uint32_t allowed = candidate->partition->max_cpus_per_socket / candidate->shape->threads;
    const uint32_t on_socket = cores / candidate->shape->sockets;
    const uint64_t reach = sockets *
                           CRYO_MAX(allowed ? CRYO_MIN(allowed, on_socket) : on_socket, 1) *
                           candidate->core_cpus;
    return (uint32_t)CRYO_MIN(reach, candidate->cpus);
}

uint32_t cryo_candidate_share(const struct cryo_candidate *candidate, uint64_t gpus)
{
    const uint64_t node_gpus = cryo_gpus_total(&candidate->shape->gpus);
    const uint64_t cores =
        cryo_times(candidate->node_cpus / candidate->core_cpus, gpus) / CRYO_MAX(node_gpus, 1);
    const uint64_t share = cryo_times(CRYO_MAX(cores, 1), candidate->core_cpus);

    return (uint32_t)CRYO_MIN(share, candidate->cpus);
}

uint64_t cryo_candidate_mem_mb(const struct cryo_candidate *candidate)
{
    const uint64_t by_cpus = cryo_times(candidate->partition->max_mem_per_cpu_mb, candidate->cpus);
    const uint64_t limit = by_cpus ? by_cpus : candidate->partition->max_mem_per_node_mb;

    return limit ? CRYO_MIN(limit, candidate->shape->mem_mb) : candidate->shape->mem_mb;
}

struct cryo_sizes cryo_candidates_sizes(const struct cryo_plan *plan)
{
    struct cryo_sizes sizes = {
        .fewest_cpus = UINT32_MAX, .core_cpus = 1, .least_mem_mb = UINT64_MAX};

    for (size_t i = 0; i < plan->candidate_count; i++) {
        const struct cryo_candidate *candidate = &plan->candidates[i];
        const uint64_t mem_mb = cryo_candidate_mem_mb(candidate);

        sizes.fewest_cpus = CRYO_MIN(sizes.fewest_cpus, candidate->cpus);
        sizes.most_cpus = CRYO_MAX(sizes.most_cpus, candidate->cpus);
        sizes.core_cpus = CRYO_MAX(sizes.core_cpus, candidate->core_cpus);
        sizes.most_mem_mb = CRYO_MAX(sizes.most_mem_mb, mem_mb);
        sizes.least_mem_mb = CRYO_MIN(sizes.least_mem_mb, mem_mb);
    }
    return sizes;
}
