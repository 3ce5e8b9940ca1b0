/* Whether Slurm knows which cores are beside each GPU. */
#include <stdlib.h>
#include <strings.h>

#include "checks.h"
#include "scontrol.h"

static void check_missing(struct cryo_checkup *checkup)
{
    const struct cryo_cluster *cluster = checkup->setup.cluster;

    for (size_t i = 0; cluster && i < cluster->shape_count; i++) {
        const struct cryo_shape *shape = &cluster->shapes[i];
        bool is_missing = false;

        for (size_t kind = 0; kind < shape->gpus.kinds; kind++)
            is_missing |= shape->sockets > 1 && shape->gpus.kind[kind].sockets == 0;
        if (is_missing)
            cryo_find(
                checkup, CRYO_LEVEL_WARNING,
                "Cores= is missing for the GPUs of %.200s, or slurmd has not started there, so "
                "jobs may get cores far from their GPUs.\nRun `cryoctl init gres.conf` there.",
                shape->hostlist);
    }
}

static bool is_for_this_node(const struct cryo_setup *setup, const char *line)
{
    const struct cryo_conf_text list = cryo_conf_value(line, "NodeName");
    struct cryo_hosts hosts = {0};
    struct cryo_error unused;
    bool is_listed = !list.text[0];

    if (list.text[0])
        (void)cryo_scontrol_hosts(list.text, &hosts, &unused);
    for (size_t i = 0; i < hosts.count; i++)
        is_listed |= cryo_equal(hosts.names[i], setup->node);
    cryo_scontrol_free_hosts(&hosts);
    return is_listed;
}

/* The devices of a line of gres.conf, if it is for this node's GPUs. */
static bool read_devices(const struct cryo_setup *setup, const char *line, struct cryo_set *devices)
{
    return strcasecmp(cryo_conf_value(line, "Name").text, "gpu") == 0 &&
           cryo_conf_file_numbers(cryo_conf_value(line, "File").text, devices) &&
           is_for_this_node(setup, line);
}

static void check_line(struct cryo_checkup *checkup, const char *line,
                       const struct cryo_set *devices)
{
    const struct cryo_setup *setup = &checkup->setup;
    const struct cryo_machine *machine = &setup->machine;
    const struct cryo_conf_text typed = cryo_conf_value(line, "Cores");
    struct cryo_set cores;

    if (!cryo_set_parse(typed.text, &cores) || cryo_set_count(&cores) == 0)
        return;
    for (uint32_t i = 0; i < machine->gpu_count; i++) {
        const struct cryo_set sockets = cryo_machine_whole_sockets(machine, &machine->gpus[i].near);

        if (!cryo_set_has(devices, cryo_setup_device(setup, i)) ||
            cryo_set_includes(&sockets, &cores))
            continue;
        cryo_find(
            checkup, CRYO_LEVEL_FAULT,
            "Cores=%.100s is wrong for GPU %u of %s (%s), whose socket has cores %.100s.\nUse "
            "the lines of `cryoctl init gres.conf`: Slurm counts cores, not Linux's CPUs.",
            typed.text, cryo_setup_device(setup, i), setup->node, machine->gpus[i].pci,
            cryo_set_show(&sockets).text);
        return;
    }
}

/*
 * Slurm numbers GPUs in the order of gres.conf, or of their files if it detects them without NVML.
 * Without a device cgroup, CUDA then takes those numbers to be in PCI order.
 */
static void check_order(struct cryo_checkup *checkup, const char *gres, const size_t *line_of)
{
    const struct cryo_setup *setup = &checkup->setup;
    const struct cryo_conf_text detect = cryo_conf_value(gres, "AutoDetect");
    const bool is_listed = !detect.text[0] || strcasecmp(detect.text, "off") == 0;
    char *limits = cryo_conf_read(cryo_setup_path(setup, "cgroup.conf").text);
    bool is_ordered = true;

    for (uint32_t i = 1; i < setup->machine.gpu_count; i++)
        is_ordered &= is_listed && line_of[i] && line_of[i - 1] && line_of[i] != line_of[i - 1]
                          ? line_of[i] > line_of[i - 1]
                          : cryo_setup_device(setup, i) > cryo_setup_device(setup, i - 1);
    if (!is_ordered && !cryo_conf_says_yes(limits, "ConstrainDevices") &&
        strcasecmp(detect.text, "nvml") != 0)
        cryo_find(
            checkup, CRYO_LEVEL_WARNING,
            "Slurm does not count this node's GPUs in PCI order, so a job may use another GPU than "
            "Cores= describes.\nSet ConstrainDevices=yes, or list them in gres.conf in PCI "
            "order, as `cryoctl init gres.conf` does.");
    free(limits);
}

static void check_gres(struct cryo_checkup *checkup, const char *gres)
{
    const struct cryo_setup *setup = &checkup->setup;
    size_t line_of[CRYO_COUNT(setup->machine.gpus)] = {0}; /* from 1, for each GPU in PCI order */
    const char *position = setup->machine.gpu_count ? gres : NULL;
    struct cryo_conf_text line;
    struct cryo_set devices;

    for (size_t number = 1; cryo_conf_next_line(&position, &line); number++) {
        if (!read_devices(setup, line.text, &devices))
            continue;
        check_line(checkup, line.text, &devices);
        for (uint32_t i = 0; i < setup->machine.gpu_count; i++)
            if (cryo_set_has(&devices, cryo_setup_device(setup, i)))
                line_of[i] = number;
    }
    check_order(checkup, gres, line_of);
}

void cryo_check_cores(struct cryo_checkup *checkup)
{
    const struct cryo_setup *setup = &checkup->setup;
    const uint32_t claimed =
        setup->shape ? setup->shape->cpus / CRYO_MAX(setup->shape->threads, 1) : 0;
    char *gres = cryo_conf_read(cryo_setup_path(setup, "gres.conf").text);

    check_missing(checkup);
    if (claimed > setup->machine.core_count && setup->machine.core_count > 0)
        cryo_find(
            checkup, CRYO_LEVEL_WARNING,
            "slurm.conf gives %s %u cores, but it has %u, so some jobs are not bound.\nTake its "
            "line from `slurmd -C`.",
            setup->node, claimed, setup->machine.core_count);
    check_gres(checkup, gres);
    free(gres);
}
