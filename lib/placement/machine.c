/* A cryo_machine as JSON, and conversions between its cores, CPUs, NUMA nodes and GPUs. */
#include "placement/machine.h"

#include "util/units.h"

/* A core is [socket, NUMA node, CPU...]. */
static json_t *write_core(const struct cryo_core *core)
{
    json_t *numbers = json_pack("[i, i]", core->socket, core->numa_node);

    for (size_t i = 0; i < core->cpu_count; i++)
        json_array_append_new(numbers, json_integer(core->cpus[i]));
    return numbers;
}

char *cryo_machine_write(const struct cryo_machine *machine)
{
    json_t *cores = json_array();
    json_t *gpus = json_array();

    for (size_t i = 0; i < machine->core_count; i++)
        json_array_append_new(cores, write_core(&machine->cores[i]));
    for (const struct cryo_machine_gpu *gpu = machine->gpus;
         gpu < machine->gpus + machine->gpu_count; gpu++)
        json_array_append_new(gpus, json_pack("{s:s, s:s, s:i, s:s}", "pci", gpu->pci, "uuid",
                                              gpu->uuid, "minor", gpu->minor, "near",
                                              cryo_set_show(&gpu->near).text));

    const bool is_whole = json_array_size(cores) == machine->core_count &&
                          json_array_size(gpus) == machine->gpu_count;
    json_t *root = json_pack("{s:o, s:o, s:b}", "cores", cores, "gpus", gpus, "slurm_has_gpus",
                             machine->slurm_has_gpus);
    char *line = is_whole ? json_dumps(root, JSON_COMPACT) : NULL;
    json_decref(root);
    return line;
}

static bool read_core(const json_t *numbers, struct cryo_core *core)
{
    uint16_t values[2 + CRYO_MAX_THREADS] = {0};
    const size_t count = json_array_size(numbers);

    if (count < 3 || count > CRYO_COUNT(values))
        return false;
    for (size_t i = 0; i < count; i++) {
        const json_t *number = json_array_get(numbers, i);

        if (!json_is_integer(number) || json_integer_value(number) < 0 ||
            json_integer_value(number) >= CRYO_SET_LIMIT)
            return false;
        values[i] = (uint16_t)json_integer_value(number);
    }
    *core = (struct cryo_core){
        .socket = values[0], .numa_node = values[1], .cpu_count = (uint16_t)(count - 2)};
    memcpy(core->cpus, values + 2, sizeof core->cpus);
    return true;
}

static bool read_gpu(json_t *object, const struct cryo_set *all, struct cryo_machine_gpu *gpu)
{
    const char *pci = NULL;
    const char *uuid = NULL;
    const char *near = NULL;

    if (json_unpack(object, "{s:s, s:s, s:i, s:s}", "pci", &pci, "uuid", &uuid, "minor",
                    &gpu->minor, "near", &near) != 0)
        return false;
    cryo_copy(gpu->pci, sizeof gpu->pci, pci);
    cryo_copy(gpu->uuid, sizeof gpu->uuid, uuid);
    return cryo_set_parse(near, &gpu->near) && cryo_set_includes(all, &gpu->near);
}

bool cryo_machine_parse(const char *line, struct cryo_machine *machine)
{
    json_t *root = json_loads(line, 0, NULL);
    const json_t *cores = json_object_get(root, "cores");
    const json_t *gpus = json_object_get(root, "gpus");
    bool is_valid = json_array_size(cores) > 0 && json_array_size(cores) <= CRYO_MAX_CORES &&
                    json_is_array(gpus) && json_array_size(gpus) <= CRYO_MAX_GPUS;

    machine->slurm_has_gpus = json_is_true(json_object_get(root, "slurm_has_gpus"));
    machine->core_count = is_valid ? (uint32_t)json_array_size(cores) : 0;
    machine->gpu_count = is_valid ? (uint32_t)json_array_size(gpus) : 0;

    const struct cryo_set all = cryo_machine_all_cores(machine);
    for (size_t i = 0; is_valid && i < machine->core_count; i++)
        is_valid = read_core(json_array_get(cores, i), &machine->cores[i]);
    for (size_t i = 0; is_valid && i < machine->gpu_count; i++)
        is_valid = read_gpu(json_array_get(gpus, i), &all, &machine->gpus[i]);
    json_decref(root);
    if (!is_valid)
        machine->core_count = machine->gpu_count = 0;
    return is_valid;
}

int cryo_machine_cores(const struct cryo_machine *machine, const char *list, struct cryo_set *cores,
                       struct cryo_error *error)
{
    if (!cryo_set_parse(list, cores) || cryo_set_count(cores) == 0)
        return cryo_fail(error, "the list of cores, \"%.64s\", is not understood", list);

    const int missing = cryo_set_next(cores, (int)machine->core_count - 1);
    return missing < 0 ? 0
                       : cryo_fail(error, "it was given core %d, but this machine has %u cores",
                                   missing, machine->core_count);
}

struct cryo_set cryo_machine_all_cores(const struct cryo_machine *machine)
{
    struct cryo_set cores = {0};

    for (unsigned i = 0; i < machine->core_count; i++)
        cryo_set_add(&cores, i);
    return cores;
}

struct cryo_set cryo_machine_cpus(const struct cryo_machine *machine, const struct cryo_set *cores)
{
    struct cryo_set cpus = {0};

    CRYO_EACH_IN (core, cores)
        for (size_t i = 0; i < machine->cores[core].cpu_count; i++)
            cryo_set_add(&cpus, machine->cores[core].cpus[i]);
    return cpus;
}

struct cryo_set cryo_machine_numa_nodes(const struct cryo_machine *machine,
                                        const struct cryo_set *cores)
{
    struct cryo_set nodes = {0};

    CRYO_EACH_IN (core, cores)
        cryo_set_add(&nodes, machine->cores[core].numa_node);
    return nodes;
}

struct cryo_set cryo_machine_whole_sockets(const struct cryo_machine *machine,
                                           const struct cryo_set *cores)
{
    struct cryo_set sockets = {0};
    struct cryo_set whole = {0};

    CRYO_EACH_IN (core, cores)
        cryo_set_add(&sockets, machine->cores[core].socket);
    for (unsigned i = 0; i < machine->core_count; i++)
        if (cryo_set_has(&sockets, machine->cores[i].socket))
            cryo_set_add(&whole, i);
    return whole;
}

struct cryo_set cryo_machine_cores_of(const struct cryo_machine *machine,
                                      const struct cryo_set *cpus)
{
    struct cryo_set cores = {0};

    for (unsigned core = 0; core < machine->core_count; core++)
        for (size_t i = 0; i < machine->cores[core].cpu_count; i++)
            if (cryo_set_has(cpus, machine->cores[core].cpus[i]))
                cryo_set_add(&cores, core);
    return cores;
}

/* Compares PCI addresses. A domain with more digits sorts later. */
static bool comes_after(const char *a, const char *b)
{
    return strlen(a) != strlen(b) ? strlen(a) > strlen(b) : strcmp(a, b) > 0;
}

struct cryo_machine_gpu *cryo_machine_add_gpu(struct cryo_machine *machine, const char *pci,
                                              const struct cryo_set *near)
{
    if (machine->gpu_count == CRYO_MAX_GPUS)
        return NULL;

    struct cryo_machine_gpu *gpu = &machine->gpus[machine->gpu_count++];
    for (; gpu > machine->gpus && comes_after(gpu[-1].pci, pci); gpu--)
        *gpu = gpu[-1];
    *gpu = (struct cryo_machine_gpu){
        .minor = -1, .near = cryo_set_count(near) ? *near : cryo_machine_all_cores(machine)};
    cryo_copy(gpu->pci, sizeof gpu->pci, pci);
    return gpu;
}

static const struct cryo_machine_gpu *by_uuid(const struct cryo_machine *machine, const char *token)
{
    for (uint32_t i = 0; strlen(token) > strlen("GPU-") && i < machine->gpu_count; i++)
        if (cryo_after(machine->gpus[i].uuid, token))
            return &machine->gpus[i];
    return NULL;
}

static const struct cryo_machine_gpu *by_index(const struct cryo_machine *machine, uint32_t index,
                                               const struct cryo_set *forbidden)
{
    for (const struct cryo_machine_gpu *gpu = machine->gpus;
         gpu < machine->gpus + machine->gpu_count; gpu++) {
        if (gpu->minor < 0 && cryo_set_count(forbidden) > 0)
            return NULL;
        if (!cryo_set_has(forbidden, (unsigned)gpu->minor) && index-- == 0)
            return gpu;
    }
    return NULL;
}

bool cryo_identify_gpus(const struct cryo_machine *machine, const char *list,
                        const struct cryo_set *forbidden, bool is_in_pci_order,
                        struct cryo_given_gpus *given)
{
    given->count = 0;
    for (const char *at = list + strspn(list, ","); *at; at += strspn(at, ",")) {
        const size_t length = strcspn(at, ",");
        uint32_t index = 0;

        if (given->count == CRYO_MAX_GPUS || length >= CRYO_UUID_SIZE) {
            given->count = 0;
            return false;
        }

        struct cryo_given_gpu *entry = &given->at[given->count++];
        *entry = (struct cryo_given_gpu){0};
        memcpy(entry->token, at, length);
        if (!cryo_parse_count(entry->token, &index))
            entry->gpu = by_uuid(machine, entry->token);
        else if (is_in_pci_order)
            entry->gpu = by_index(machine, index, forbidden);
        at += length;
    }
    return true;
}
