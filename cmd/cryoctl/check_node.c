/* What jobs need of the machine that this runs on. */
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "checks.h"
#include "io/file.h"

/* With no controller to ask, any machine may be one. */
static bool is_compute_node(struct cryo_checkup *checkup)
{
    const bool is_one = checkup->setup.shape || !checkup->setup.cluster;

    if (!is_one)
        cryo_find(checkup, CRYO_LEVEL_SKIPPED, "This is not a compute node.");
    return is_one;
}

/* Names the first directory on the way that keeps users out. */
static bool is_closed(const char *base, char path[PATH_MAX])
{
    struct stat status;

    for (cryo_copy(path, PATH_MAX, base); path[0]; path[cryo_basename(path) - path - 1] = '\0')
        if (stat(path, &status) == 0 && !(status.st_mode & (S_IXGRP | S_IXOTH)))
            return true;
    return false;
}

static bool is_taken(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 && !cryo_is_sole_directory(&status, 0);
}

/* A slurmd that is not root keeps its files elsewhere, or as its own. */
static bool slurmd_is_root(const struct cryo_checkup *checkup)
{
    const struct cryo_conf_text user = cryo_setup_value(&checkup->setup, "SlurmdUser");

    return !user.text[0] || cryo_equal(user.text, "root") || cryo_equal(user.text, "root(0)");
}

void cryo_check_state(struct cryo_checkup *checkup)
{
    if (is_compute_node(checkup) && slurmd_is_root(checkup) &&
        is_taken(checkup->settings->state_dir))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "state_dir, %s, is not root's alone, so every step reads the topology "
                  "again.\nRemove it; slurmd makes it anew.",
                  checkup->settings->state_dir);
}

static void check_place(struct cryo_checkup *checkup, const char *key, const char *base,
                        bool is_ram)
{
    char own[PATH_MAX] = "";
    char closed[PATH_MAX];
    struct stat status;
    struct statfs system;

    cryo_append(own, sizeof own, "%s/slurm-cryo", base);
    if (statfs(base, &system) != 0 || stat(base, &status) != 0 || !S_ISDIR(status.st_mode))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "%s is %s, which is not a directory.\nMake it, or correct cryo.json.", key, base);
    else if ((status.st_mode & S_IWOTH) && !(status.st_mode & S_ISVTX))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "Anyone could replace a cache in %s, so none is made.\nchmod +t %s", base, base);
    else if (is_ram && system.f_type != TMPFS_MAGIC)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "%s is %s, which is not in RAM.\nName a tmpfs, such as /dev/shm.", key, base);
    else if (!is_ram && system.f_type == TMPFS_MAGIC)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "%s is %s, which is in RAM that no job has reserved.\nName a local disk.", key,
                  base);
    if (is_closed(base, closed))
        cryo_find(checkup, CRYO_LEVEL_FAULT, "Jobs cannot reach %s.\nchmod a+x %s", key, closed);
    if (slurmd_is_root(checkup) && is_taken(own))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "%s is not root's alone, so no cache is made there.\nRemove it.", own);
}

/* Later files win, and where none speaks a running logind removes them. */
static bool logind_removes_files(void)
{
    bool removes = access("/run/systemd/seats", F_OK) == 0;
    glob_t files;

    if (glob("{/{usr/lib,etc}/systemd/logind.conf,/{usr/lib,run,etc}/systemd/logind.conf.d/*.conf}",
             GLOB_BRACE, NULL, &files) != 0)
        return removes;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *text = cryo_conf_read(files.gl_pathv[i]);

        if (cryo_conf_value(text, "RemoveIPC").text[0])
            removes = cryo_conf_says_yes(text, "RemoveIPC");
        free(text);
    }
    globfree(&files);
    return removes;
}

void cryo_check_cache(struct cryo_checkup *checkup)
{
    const struct cryo_cache_places *cache = &checkup->settings->cache;

    if (!is_compute_node(checkup))
        return;
    if (cache->ssd)
        check_place(checkup, "cache.ssd", cache->ssd, false);
    if (cache->ram)
        check_place(checkup, "cache.ram", cache->ram, true);
    if (!cache->ram || !cryo_after(cache->ram, "/dev/shm"))
        return;
    if (logind_removes_files())
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "logind empties a user's RAM caches when they log out of this node.\nSet "
                  "RemoveIPC=no in /etc/systemd/logind.conf, and restart systemd-logind.");
    if (strstr(cryo_setup_value(&checkup->setup, "JobContainerType").text, "tmpfs") ||
        strstr(cryo_setup_value(&checkup->setup, "NamespaceType").text, "tmpfs"))
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "Slurm gives each job its own /dev/shm, where it cannot see a RAM cache.\nMount "
                  "another tmpfs, and name it in cache.ram.");
}

void cryo_check_ptrace(struct cryo_checkup *checkup)
{
    char scope[8] = "";

    if (is_compute_node(checkup) &&
        cryo_file_peek(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) > 0 &&
        scope[0] != '0')
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "kernel.yama.ptrace_scope is %c, so the watchdog cannot read stacks, and a hang "
                  "that spins looks like computing.\nSet it to 0 on compute nodes, if your policy "
                  "allows.",
                  scope[0]);
}

void cryo_check_nvml(struct cryo_checkup *checkup)
{
    const struct cryo_setup *setup = &checkup->setup;
    const struct cryo_settings *settings = checkup->settings;

    if (!setup->has_driver && !(setup->shape && setup->shape->gpus.kinds)) {
        cryo_find(checkup, CRYO_LEVEL_SKIPPED, "This machine has no GPU.");
        return;
    }

    const struct cryo_gpu_reading *reading =
        cryo_setup_gpus(setup, settings->nvml_library, settings->gpu_deadline_s);
    /* With no NVIDIA driver, the node's GPUs may be another maker's. */
    if (reading->problem[0])
        cryo_find(checkup,
                  setup->has_driver || settings->nvml_library ? CRYO_LEVEL_FAULT
                                                              : CRYO_LEVEL_WARNING,
                  "NVML cannot be used, so GPU jobs are watched but never ended: %s.\nInstall the "
                  "driver's libnvidia-ml.so.1, or name it in nvml_library.",
                  reading->problem);
    else if (setup->has_driver && reading->count < setup->machine.gpu_count)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "NVML shows only %u of the %u GPUs, so the rest were not checked.\nRun this "
                  "outside a job, or in one that has them all.",
                  reading->count, setup->machine.gpu_count);
    for (uint32_t i = 0; i < reading->count; i++)
        if (reading->gpus[i].is_lost)
            cryo_find(checkup, CRYO_LEVEL_FAULT,
                      "The driver has lost %s.\nDrain the node, and see dmesg for the Xid error.",
                      cryo_gpu_label(&reading->gpus[i]).text);
}
