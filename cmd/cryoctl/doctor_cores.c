/* cryoctl doctor: checks that Slurm knows which cores are nearest each GPU. */
#include <stdlib.h>

#include "doctor.h"
#include "scontrol.h"

static void check_cores_are_set(struct cryo_doctor *doctor)
{
    const struct cryo_cluster *cluster = doctor->facts.cluster;

    for (size_t i = 0; cluster && i < cluster->shape_count; i++) {
        const struct cryo_shape *shape = &cluster->shapes[i];
        bool is_missing = false;

        for (size_t kind = 0; kind < shape->gpus.kinds; kind++)
            is_missing |= shape->sockets > 1 && shape->gpus.kind[kind].sockets == 0;
        if (is_missing)
            CRYO_WARN(
                doctor,
                "Cores= is missing for the GPUs of %.200s, or slurmd has not started there, so "
                "jobs may get cores far from their GPUs.\nRun `cryoctl init gres.conf` there.",
                shape->hostlist);
    }
}

static bool is_for_this_node(const struct cryo_facts *facts, const char *line)
{
    const struct cryo_conf_text list = cryo_conf_value(line, "NodeName");
    struct cryo_hosts hosts = {0};
    struct cryo_error unused;
    bool is_listed = !list.text[0];

    if (list.text[0])
        (void)cryo_scontrol_hosts(list.text, &hosts, &unused);
    for (size_t i = 0; i < hosts.count; i++)
        is_listed |= cryo_equal(hosts.names[i], facts->node);
    cryo_scontrol_free_hosts(&hosts);
    return is_listed;
}

/* The devices of a line of gres.conf, if it is for this node's GPUs. */
static bool read_devices(const struct cryo_facts *facts, const char *line, struct cryo_set *devices)
{
    return strcasecmp(cryo_conf_value(line, "Name").text, "gpu") == 0 &&
           cryo_conf_file_numbers(cryo_conf_value(line, "File").text, devices) &&
           is_for_this_node(facts, line);
}

static void check_line(struct cryo_doctor *doctor, const char *line, const struct cryo_set *devices)
{
    const struct cryo_facts *facts = &doctor->facts;
    const struct cryo_machine *machine = &facts->machine;
    const struct cryo_conf_text listed = cryo_conf_value(line, "Cores");
    struct cryo_set cores;

    if (!cryo_set_parse(listed.text, &cores) || cryo_set_count(&cores) == 0)
        return;
    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        const struct cryo_set sockets = cryo_machine_whole_sockets(machine, &machine->gpus[i].near);

        if (!cryo_set_has(devices, cryo_gpu_device(machine, i)) ||
            cryo_set_includes(&sockets, &cores))
            continue;
        CRYO_FAULT(
            doctor,
            "Cores=%.100s is wrong for GPU %u of %s (%s), whose socket has cores %.100s.\nUse "
            "the lines of `cryoctl init gres.conf`: Slurm counts cores, not Linux's CPUs.",
            listed.text, cryo_gpu_device(machine, i), facts->node, machine->gpus[i].pci,
            cryo_set_show(&sockets).text);
        return;
    }
}

/* What gres.conf says of this node. */
struct gres_conf {
    struct cryo_conf_text detect;
    bool is_detect_for_node;          /* from a line with NodeName=, which wins */
    uint64_t position[CRYO_MAX_GPUS]; /* where Slurm sorts each GPU's line; 0 if it has none */
};

/* Slurm groups the lines by type, in the order of the node's Gres=. */
static uint64_t position_of(const struct cryo_facts *facts, const char *line, uint32_t number)
{
    const struct cryo_conf_text type = cryo_conf_value(line, "Type");
    uint64_t group = 0;

    for (size_t kind = 0; facts->shape && kind < facts->shape->gpus.kinds; kind++)
        if (strcasecmp(facts->shape->gpus.kind[kind].type, type.text) == 0)
            group = kind;
    return group << 32 | number;
}

/*
 * Slurm numbers GPUs by their lines, or by their files if it detects them without NVML. Without a
 * device cgroup, CUDA then takes those numbers to be in PCI order.
 */
static void check_order(struct cryo_doctor *doctor, const struct gres_conf *gres)
{
    const struct cryo_facts *facts = &doctor->facts;
    const char *detect = gres->detect.text;
    const uint64_t *position = gres->position;
    const bool is_listed = !*detect || strcasecmp(detect, "off") == 0;
    char *limits = cryo_conf_read(cryo_facts_path(facts, "cgroup.conf").text);
    bool is_ordered = true;

    for (uint32_t i = 1; i < facts->machine.gpu_count; i++)
        is_ordered &=
            is_listed && position[i] && position[i - 1] && position[i] != position[i - 1]
                ? position[i] > position[i - 1]
                : cryo_gpu_device(&facts->machine, i) > cryo_gpu_device(&facts->machine, i - 1);
    if (!is_ordered && !cryo_conf_says_yes(limits, "ConstrainDevices") &&
        strcasecmp(detect, "nvml") != 0)
        CRYO_WARN(doctor,
                  "Slurm does not count this node's GPUs in PCI order, so a job may use another "
                  "GPU than Cores= describes.\nSet ConstrainDevices=yes; or list them in PCI "
                  "order, as `cryoctl init gres.conf` does, and their types likewise in Gres=.");
    free(limits);
}

static void read_detect(const struct cryo_facts *facts, const char *line, struct gres_conf *gres)
{
    const struct cryo_conf_text detect = cryo_conf_value(line, "AutoDetect");
    const bool is_for_node = cryo_conf_value(line, "NodeName").text[0];

    if (!detect.text[0] || (gres->is_detect_for_node && !is_for_node) ||
        !is_for_this_node(facts, line))
        return;
    gres->detect = detect;
    gres->is_detect_for_node = is_for_node;
}

static void check_gres_conf(struct cryo_doctor *doctor)
{
    const struct cryo_facts *facts = &doctor->facts;
    char *text = cryo_conf_read(cryo_facts_path(facts, "gres.conf").text);
    char *rest = text;
    struct gres_conf gres = {0};
    struct cryo_set devices;

    for (uint32_t number = 1; rest; number++) {
        const char *line = strsep(&rest, "\n");

        read_detect(facts, line, &gres);
        if (!read_devices(facts, line, &devices))
            continue;
        check_line(doctor, line, &devices);
        for (uint32_t i = 0; i < facts->machine.gpu_count; i++)
            if (cryo_set_has(&devices, cryo_gpu_device(&facts->machine, i)))
                gres.position[i] = position_of(facts, line, number);
    }
    check_order(doctor, &gres);
    free(text);
}

void cryo_check_cores(struct cryo_doctor *doctor)
{
    const struct cryo_facts *facts = &doctor->facts;
    const uint32_t claimed =
        facts->shape ? facts->shape->cpus / CRYO_MAX(facts->shape->threads, 1) : 0;

    check_cores_are_set(doctor);
    if (claimed > facts->machine.core_count && facts->machine.core_count > 0)
        CRYO_WARN(
            doctor,
            "slurm.conf gives %s %u cores, but it has %u, so some jobs are not bound.\nTake its "
            "line from `slurmd -C`.",
            facts->node, claimed, facts->machine.core_count);
    if (facts->machine.gpu_count > 0)
        check_gres_conf(doctor);
}
