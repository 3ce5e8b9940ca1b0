/* Whether Slurm is set up so that slurm-cryo can do its work. */
#include <stdlib.h>

#include "checks.h"
#include "filter/crosscheck.h"
#include "gpu_models.h"

void cryo_check_select(struct cryo_checkup *checkup)
{
    const struct cryo_conf_text select = cryo_setup_value(&checkup->setup, "SelectType");
    const struct cryo_conf_text counted = cryo_setup_value(&checkup->setup, "SelectTypeParameters");

    if (select.text[0] && !strstr(select.text, "cons_tres"))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "SelectType is %s, so jobs cannot share a node by GPUs.\nSet "
                  "SelectType=select/cons_tres and SelectTypeParameters=CR_Core_Memory.",
                  select.text);
    else if (counted.text[0] && !strcasestr(counted.text, "_Memory"))
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "Slurm does not count memory, so a RAM cache reserves nothing.\nSet "
                  "SelectTypeParameters=CR_Core_Memory.");
}

void cryo_check_confinement(struct cryo_checkup *checkup)
{
    const struct cryo_setup *setup = &checkup->setup;
    const bool has_cgroups = strstr(cryo_setup_value(setup, "TaskPlugin").text, "cgroup");
    char *limits = cryo_conf_read(cryo_setup_path(setup, "cgroup.conf").text);

    if (!has_cgroups || !cryo_conf_says_yes(limits, "ConstrainCores"))
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "Nothing confines a job to its cores: any process can widen its binding.\nSet "
                  "TaskPlugin=task/cgroup,task/affinity, and ConstrainCores=yes in cgroup.conf.");
    if (!has_cgroups || !cryo_conf_says_yes(limits, "ConstrainDevices"))
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "Nothing keeps a job off other jobs' GPU devices.\nSet "
                  "TaskPlugin=task/cgroup,task/affinity, and ConstrainDevices=yes in cgroup.conf.");
    free(limits);
}

static bool has_cluster(struct cryo_checkup *checkup)
{
    const bool has_both =
        checkup->setup.cluster && !checkup->has_broken_settings && !checkup->controller;

    if (!has_both)
        cryo_find(checkup, CRYO_LEVEL_SKIPPED, "It needs slurmctld and a good cryo.json.");
    return has_both;
}

void cryo_check_gpu_types(struct cryo_checkup *checkup)
{
    const struct cryo_cluster *cluster = checkup->setup.cluster;
    char named[2048] = "";

    if (!has_cluster(checkup))
        return;
    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct cryo_partition *partition = &cluster->partitions[i];
        const struct cryo_rules *rules = cryo_settings_rules(checkup->settings, partition->name);

        for (size_t shape = 0; shape < partition->shape_count; shape++) {
            const struct cryo_gpus *gpus = &cluster->shapes[partition->shapes[shape]].gpus;

            for (size_t kind = 0; kind < gpus->kinds; kind++) {
                const char *type = gpus->kind[kind].type[0] ? gpus->kind[kind].type : "untyped";
                const unsigned gb = cryo_vram_of_name(type);

                if (cryo_settings_vram_mb(checkup->settings, rules, gpus->kind[kind].type) ||
                    cryo_list_has(named, ',', type, strlen(type)))
                    continue;
                cryo_append(named, sizeof named, "%s,", type);
                cryo_find(
                    checkup, CRYO_LEVEL_WARNING,
                    "The memory of GPU type %s is not known, so --cryo-min-vram cannot choose "
                    "it.\nIn cryo.json: \"gpu_types\": {\"%s\": {\"vram\": \"%sG\"}}.",
                    type, type, gb ? cryo_show_count(gb).text : "N");
            }
        }
    }
}

static void note_unknown_name(const char *text, void *checkup)
{
    cryo_find(checkup, CRYO_LEVEL_FAULT, "%s.\nCorrect the name.", text);
}

void cryo_check_routing(struct cryo_checkup *checkup)
{
    const struct cryo_setup *setup = &checkup->setup;
    char named[2048] = "";

    if (!has_cluster(checkup))
        return;
    cryo_crosscheck(checkup->settings, setup->cluster, note_unknown_name, checkup);
    for (size_t i = 0; i < setup->cluster->partition_count; i++) {
        const char *name =
            cryo_settings_rules(checkup->settings, setup->cluster->partitions[i].name)->cpu_jobs_to;

        if (!name || cryo_list_has(named, ',', name, strlen(name)) ||
            !cryo_cluster_partition(setup->cluster, name, strlen(name)) ||
            cryo_setup_spreads(setup, name))
            continue;
        cryo_append(named, sizeof named, "%s,", name);
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "cpu_jobs_to sends jobs to %s, which fills one node after another.\nGive that "
                  "partition LLN=YES.",
                  name);
    }
}
