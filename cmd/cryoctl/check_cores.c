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

/* What gres.conf says of this node. */
struct listing {
    struct cryo_conf_text detect;
    bool is_detect_own;            /* from a line with NodeName=, which wins */
    uint64_t place[CRYO_MAX_GPUS]; /* of each GPU's line in Slurm's list; 0 if it has none */
};

/* Slurm groups the lines by type, in the order of the node's Gres=. */
static uint64_t place_of(const struct cryo_setup *setup, const char *line, uint32_t number)
{
    const struct cryo_conf_text type = cryo_conf_value(line, "Type");
    uint64_t group = 0;

    for (size_t kind = 0; setup->shape && kind < setup->shape->gpus.kinds; kind++)
        if (strcasecmp(setup->shape->gpus.kind[kind].type, type.text) == 0)
            group = kind;
    return group << 32 | number;
}

/*
 * Slurm numbers GPUs by their lines, or by their files if it detects them without NVML. Without a
 * device cgroup, CUDA then takes those numbers to be in PCI order.
 */
static void check_order(struct cryo_checkup *checkup, const struct listing *listing)
{
    const struct cryo_setup *setup = &checkup->setup;
    const char *detect = listing->detect.text;
    const uint64_t *place = listing->place;
    const bool is_listed = !*detect || strcasecmp(detect, "off") == 0;
    char *limits = cryo_conf_read(cryo_setup_path(setup, "cgroup.conf").text);
    bool is_ordered = true;

    for (uint32_t i = 1; i < setup->machine.gpu_count; i++)
        is_ordered &= is_listed && place[i] && place[i - 1] && place[i] != place[i - 1]
                          ? place[i] > place[i - 1]
                          : cryo_setup_device(setup, i) > cryo_setup_device(setup, i - 1);
    if (!is_ordered && !cryo_conf_says_yes(limits, "ConstrainDevices") &&
        strcasecmp(detect, "nvml") != 0)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "Slurm does not count this node's GPUs in PCI order, so a job may use another "
                  "GPU than Cores= describes.\nSet ConstrainDevices=yes; or list them in PCI "
                  "order, as `cryoctl init gres.conf` does, and their types likewise in Gres=.");
    free(limits);
}

static void read_detect(const struct cryo_setup *setup, const char *line, struct listing *listing)
{
    const struct cryo_conf_text detect = cryo_conf_value(line, "AutoDetect");
    const bool is_own = cryo_conf_value(line, "NodeName").text[0];

    if (!detect.text[0] || (listing->is_detect_own && !is_own) || !is_for_this_node(setup, line))
        return;
    listing->detect = detect;
    listing->is_detect_own = is_own;
}

static void check_gres(struct cryo_checkup *checkup, const char *gres)
{
    const struct cryo_setup *setup = &checkup->setup;
    const char *position = setup->machine.gpu_count ? gres : NULL;
    struct listing listing = {0};
    struct cryo_conf_text line;
    struct cryo_set devices;

    for (uint32_t number = 1; cryo_conf_next_line(&position, &line); number++) {
        read_detect(setup, line.text, &listing);
        if (!read_devices(setup, line.text, &devices))
            continue;
        check_line(checkup, line.text, &devices);
        for (uint32_t i = 0; i < setup->machine.gpu_count; i++)
            if (cryo_set_has(&devices, cryo_setup_device(setup, i)))
                listing.place[i] = place_of(setup, line.text, number);
    }
    check_order(checkup, &listing);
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
