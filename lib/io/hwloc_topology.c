/* Loads an hwloc topology, and copies its cores and GPUs in the order that Slurm counts them. */
#include "io/hwloc_topology.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NVIDIA = 0x10de,
    VGA_CONTROLLER = 0x0300,
    CONTROLLER_3D = 0x0302,
};

static bool to_set(hwloc_const_bitmap_t bitmap, struct cryo_set *set)
{
    *set = (struct cryo_set){0};
    if (hwloc_bitmap_weight(bitmap) < 0 || hwloc_bitmap_last(bitmap) >= CRYO_SET_LIMIT)
        return false;
    for (int i = hwloc_bitmap_first(bitmap); i >= 0; i = hwloc_bitmap_next(bitmap, i))
        cryo_set_add(set, (unsigned)i);
    return true;
}

/* The first NUMA node attached above a core. Any others there are GPU memory or slower memory. */
static unsigned numa_node_of(const struct hwloc_obj *object)
{
    while (object->parent && !object->memory_first_child)
        object = object->parent;
    while (object->memory_first_child)
        object = object->memory_first_child;
    return object->type == HWLOC_OBJ_NUMANODE && object->os_index < CRYO_SET_LIMIT
               ? object->os_index
               : 0;
}

static int add_core(hwloc_topology_t topology, hwloc_obj_t object, struct cryo_machine *machine,
                    struct cryo_error *error)
{
    const struct hwloc_obj *socket =
        hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, object);
    struct cryo_set cpus;

    if (machine->core_count == CRYO_MAX_CORES || !to_set(object->cpuset, &cpus) ||
        cryo_set_count(&cpus) > CRYO_MAX_THREADS)
        return cryo_fail(error, "the machine has more than %d cores, %d CPUs or %d threads a core",
                         CRYO_MAX_CORES, CRYO_SET_LIMIT, CRYO_MAX_THREADS);
    if (cryo_set_count(&cpus) == 0)
        return 0;

    struct cryo_core *core = &machine->cores[machine->core_count++];
    *core = (struct cryo_core){.socket = socket ? (uint16_t)socket->logical_index : 0,
                               .numa_node = (uint16_t)numa_node_of(object)};
    CRYO_EACH_IN (cpu, &cpus)
        core->cpus[core->cpu_count++] = (uint16_t)cpu;
    return 0;
}

static void add_gpu(hwloc_topology_t topology, hwloc_obj_t object, struct cryo_machine *machine)
{
    const struct hwloc_pcidev_attr_s *device = &object->attr->pcidev;
    struct cryo_set cpus;
    char pci[CRYO_PCI_SIZE] = "";

    if (device->vendor_id != NVIDIA ||
        (device->class_id != VGA_CONTROLLER && device->class_id != CONTROLLER_3D))
        return;
    (void)to_set(hwloc_get_non_io_ancestor_obj(topology, object)->cpuset, &cpus);
    cryo_append(pci, sizeof pci, "%04x:%02x:%02x.%x", device->domain, device->bus, device->dev,
                device->func);

    const struct cryo_set near = cryo_machine_cores_of(machine, &cpus);
    (void)cryo_machine_add_gpu(machine, pci, &near);
}

int cryo_hwloc_to_machine(hwloc_topology_t topology, struct cryo_machine *machine,
                          struct cryo_error *error)
{
    const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);

    machine->core_count = machine->gpu_count = 0;
    machine->slurm_has_gpus = false;
    for (hwloc_obj_t core = NULL; (core = hwloc_get_next_obj_by_depth(topology, depth, core));)
        if (add_core(topology, core, machine, error) != 0)
            return -1;
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device));)
        add_gpu(topology, device, machine);
    return machine->core_count ? 0 : cryo_fail(error, "hwloc found no cores");
}

int cryo_hwloc_read(const char *xml, struct cryo_machine *machine, struct cryo_error *error)
{
    hwloc_topology_t topology = NULL;
    int result = -1;

    if (xml && access(xml, R_OK) != 0)
        return cryo_fail(error, "%s: %s", xml, strerror(errno));
    /* hwloc's plugins are slow to start, and load NVML or probe X displays. */
    setenv("HWLOC_PLUGINS_BLACKLIST",
           "hwloc_gl,hwloc_opencl,hwloc_cuda,hwloc_nvml,hwloc_rsmi,hwloc_levelzero,hwloc_pci", 1);
    if (!xml)
        setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1);
    if (hwloc_topology_init(&topology) != 0)
        return cryo_fail(error, "hwloc cannot start: %s", strerror(errno));
    /* The x86 backend binds itself to each CPU in turn, and adds nothing here. */
    (void)hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    (void)hwloc_topology_set_io_types_filter(topology, xml ? HWLOC_TYPE_FILTER_KEEP_ALL
                                                           : HWLOC_TYPE_FILTER_KEEP_NONE);
    if (hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) == 0 &&
        (!xml || hwloc_topology_set_xml(topology, xml) == 0) && hwloc_topology_load(topology) == 0)
        result = cryo_hwloc_to_machine(topology, machine, error);
    else if (xml)
        cryo_fail(
            error,
            "%s is not hwloc XML that this hwloc reads; `lstopo --whole-io node.xml` writes it",
            xml);
    else
        cryo_fail(error, "hwloc cannot read this machine: %s", strerror(errno));
    hwloc_topology_destroy(topology);
    return result;
}
