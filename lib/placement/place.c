/* Gives each worker (a task that uses a GPU) an equal share of the cores, near its GPUs. */
#include "placement/place.h"

/* Cores are offered to every worker at one distance before any at the next. */
enum distance {
    BESIDE_GPU,
    ON_ITS_SOCKET,
    ANYWHERE,
    DISTANCE_COUNT,
};

/* The state while cores are handed out. */
struct split {
    const struct cryo_allocation *allocation;
    uint32_t uses[CRYO_MAX_TASKS];
    uint16_t core_count[CRYO_MAX_TASKS];
    uint16_t owner[CRYO_MAX_CORES];
    uint32_t workers;
    struct cryo_set free;
    struct cryo_set cores_within[DISTANCE_COUNT][CRYO_MAX_GPUS];
};

static uint32_t gpus_of(const struct cryo_allocation *allocation, uint32_t task)
{
    return cryo_worker_gpus(&allocation->workers, allocation->ranks, allocation->task_count, task,
                            allocation->gpus.count);
}

/* The cores nearest any of these GPUs. Every core counts as near a GPU that is not identified. */
static struct cryo_set near_gpus(const struct cryo_allocation *allocation, uint32_t gpus)
{
    struct cryo_set near = {0};

    for (uint32_t i = 0; i < allocation->gpus.count; i++) {
        if (!(gpus >> i & 1))
            continue;
        if (!allocation->gpus.at[i].gpu)
            return cryo_machine_all_cores(allocation->machine);
        cryo_set_join(&near, &allocation->gpus.at[i].gpu->near);
    }
    return near;
}

/* A worker with several GPUs takes a core beside each in turn. */
static bool take_core(struct split *split, uint32_t task, enum distance distance)
{
    const uint32_t count = split->allocation->gpus.count;

    for (uint32_t tried = 0; tried < count; tried++) {
        const uint32_t gpu = (split->core_count[task] + tried) % count;
        const struct cryo_set open =
            cryo_set_common(&split->free, &split->cores_within[distance][gpu]);
        const int core = split->uses[task] >> gpu & 1 ? cryo_set_next(&open, -1) : -1;

        if (core >= 0) {
            cryo_set_remove(&split->free, (unsigned)core);
            split->owner[core] = (uint16_t)task;
            split->core_count[task]++;
            return true;
        }
    }
    return false;
}

/* One core at a time, so that where near cores are scarce every worker gets some. */
static void fill_to(struct split *split, uint32_t quota)
{
    for (enum distance distance = 0; distance < DISTANCE_COUNT; distance++)
        for (bool has_given = true; has_given;) {
            has_given = false;
            for (uint32_t task = 0; task < split->allocation->task_count; task++)
                has_given |= split->uses[task] && split->core_count[task] < quota &&
                             take_core(split, task, distance);
        }
}

/* Equal shares matter more than nearness, since ranks wait for the slowest. */
static bool split_cores(struct split *split)
{
    const struct cryo_allocation *allocation = split->allocation;
    const uint32_t cores = cryo_set_count(&allocation->cores);

    for (uint32_t task = 0; task < allocation->task_count; task++) {
        split->uses[task] = gpus_of(allocation, task);
        split->workers += split->uses[task] != 0;
        if (!split->uses[task] &&
            !(allocation->workers.layout == CRYO_LAYOUT_LEADER && allocation->ranks[task] == 0))
            return false;
    }
    if (split->workers == 0 || split->workers > cores)
        return false;
    for (uint32_t gpu = 0; gpu < allocation->gpus.count; gpu++) {
        split->cores_within[BESIDE_GPU][gpu] = near_gpus(allocation, 1U << gpu);
        split->cores_within[ON_ITS_SOCKET][gpu] =
            cryo_machine_whole_sockets(allocation->machine, &split->cores_within[BESIDE_GPU][gpu]);
        split->cores_within[ANYWHERE][gpu] = allocation->cores;
    }
    split->free = allocation->cores;
    fill_to(split, cores / split->workers);
    fill_to(split, cores / split->workers + 1);
    return true;
}

/* Adds as many cores of one NUMA node as the task was given there, but consecutive ones. */
static void add_run(const struct split *split, const struct cryo_set *pool, uint32_t task, int node,
                    struct cryo_set *share)
{
    const struct cryo_core *cores = split->allocation->machine->cores;
    uint32_t first = 0;
    uint32_t count = 0;
    uint32_t position = 0;

    CRYO_EACH_IN (core, pool) {
        first += cores[core].numa_node == node && split->owner[core] < task;
        count += cores[core].numa_node == node && split->owner[core] == task;
    }
    CRYO_EACH_IN (core, pool) {
        if (cores[core].numa_node == node && position >= first && position < first + count)
            cryo_set_add(share, (unsigned)core);
        position += cores[core].numa_node == node;
    }
}

/* Ranks whose GPUs are equally near pool their cores, so that their threads balance. */
static struct cryo_set share_of(const struct split *split, uint32_t task)
{
    const struct cryo_allocation *allocation = split->allocation;
    const struct cryo_set near = near_gpus(allocation, split->uses[task]);
    struct cryo_set pool = {0};
    struct cryo_set share = {0};

    CRYO_EACH_IN (core, &allocation->cores) {
        const struct cryo_set owners = near_gpus(allocation, split->uses[split->owner[core]]);

        if (cryo_set_equal(&near, &owners))
            cryo_set_add(&pool, (unsigned)core);
    }
    if (allocation->workers.layout != CRYO_LAYOUT_GPU_PER_TASK)
        return pool;

    const struct cryo_set nodes = cryo_machine_numa_nodes(allocation->machine, &pool);
    CRYO_EACH_IN (node, &nodes)
        add_run(split, &pool, task, node, &share);
    return share;
}

struct cryo_place cryo_place_task(const struct cryo_allocation *allocation, uint32_t task)
{
    const struct cryo_machine *machine = allocation->machine;
    const enum cryo_layout layout = allocation->workers.layout;
    struct cryo_place place = {.cores = allocation->cores, .uses = gpus_of(allocation, task)};

    place.sees = layout == CRYO_LAYOUT_GPU_PER_TASK
                     ? place.uses
                     : (uint32_t)((UINT64_C(1) << allocation->gpus.count) - 1);
    if (layout != CRYO_LAYOUT_WHOLE) {
        struct split split = {.allocation = allocation};

        place.is_arranged = split_cores(&split);
        if (place.is_arranged && place.uses)
            place.cores = share_of(&split, task);
    }

    /* Prefer memory near the GPUs only if they are on one socket; else local memory is better. */
    const struct cryo_set near = near_gpus(allocation, place.uses);
    const struct cryo_set all = cryo_machine_all_cores(machine);
    struct cryo_set first = {0};
    cryo_set_add(&first, (unsigned)cryo_set_next(&near, -1));

    const struct cryo_set socket = cryo_machine_whole_sockets(machine, &first);
    const struct cryo_set memory = cryo_machine_numa_nodes(machine, &near);
    const struct cryo_set all_memory = cryo_machine_numa_nodes(machine, &all);
    if (cryo_set_includes(&socket, &near) && !cryo_set_equal(&memory, &all_memory))
        place.memory = memory;
    return place;
}

const struct cryo_machine_gpu *cryo_far_gpu(const struct cryo_allocation *allocation)
{
    const struct cryo_set sockets =
        cryo_machine_whole_sockets(allocation->machine, &allocation->cores);

    for (uint32_t i = 0; i < allocation->gpus.count; i++)
        if (allocation->gpus.at[i].gpu &&
            !cryo_set_meets(&sockets, &allocation->gpus.at[i].gpu->near))
            return allocation->gpus.at[i].gpu;
    return NULL;
}

struct cryo_gpu_list cryo_list_gpus(const struct cryo_given_gpus *gpus, uint32_t chosen,
                                    bool by_address)
{
    struct cryo_gpu_list list = {""};

    for (uint32_t i = 0; i < gpus->count; i++)
        if (chosen >> i & 1)
            cryo_append(list.text, sizeof list.text, "%s%s", list.text[0] ? "," : "",
                        by_address && gpus->at[i].gpu ? gpus->at[i].gpu->pci : gpus->at[i].token);
    return list;
}

void cryo_describe_place(const struct cryo_allocation *allocation, const struct cryo_place *place,
                         char *text, size_t size)
{
    const struct cryo_set cpus = cryo_machine_cpus(allocation->machine, &place->cores);

    cryo_append(text, size, "CPUs %s; GPUs %s", cryo_set_show(&cpus).text,
                place->uses ? cryo_list_gpus(&allocation->gpus, place->uses, true).text : "none");
    if (cryo_set_count(&place->memory) > 0)
        cryo_append(text, size, "; memory near node %s", cryo_set_show(&place->memory).text);
}
