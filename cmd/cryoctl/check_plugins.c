/* Whether the plugins will load, and with which settings. */
#include <stdlib.h>
#include <unistd.h>

#include "checks.h"
#include "config/for_nodes.h"
#include "io/settings_file.h"
#include "protocol/trial.h"
#include "run.h"
#include "slurm_version.h"

#define REBUILD "Build and install slurm-cryo again, against this Slurm."

/* The place of a plugin in JobSubmitPlugins, from 1; or 0. */
static unsigned place_in(struct cryo_conf_text list, const char *name)
{
    char *rest = list.text;
    unsigned place = 1;

    for (const char *item = NULL; (item = strsep(&rest, ",")); place++)
        if (cryo_equal(cryo_basename(item), name))
            return place;
    return 0;
}

static struct cryo_conf_text listed_filters(const struct cryo_setup *setup)
{
    return cryo_conf_value(setup->conf ? setup->conf : setup->running, "JobSubmitPlugins");
}

static bool find_plugin(const struct cryo_setup *setup, const char *name, char path[PATH_MAX])
{
    struct cryo_conf_text list = cryo_setup_value(setup, "PluginDir");
    char *rest = list.text;

    cryo_copy(path, PATH_MAX, name);
    if (*name == '/')
        return access(path, R_OK) == 0;
    for (const char *directory = NULL; (directory = strsep(&rest, ":"));) {
        path[0] = '\0';
        cryo_append(path, PATH_MAX, "%s/%s", directory, name);
        if (access(path, R_OK) == 0)
            return true;
    }
    return false;
}

/* Slurm compares only the bits in mask. */
static void check_stamp(struct cryo_checkup *checkup, const char *path, uint32_t mask,
                        const char *result)
{
    const uint32_t built = cryo_stamp_of_plugin(path);
    const uint32_t installed = cryo_stamp_of_slurm();

    if (!built)
        cryo_find(checkup, CRYO_LEVEL_FAULT, "%s is not a Slurm plugin, so %s.\n" REBUILD, path,
                  result);
    else if (!installed)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "scontrol does not give Slurm's version.\nSee what `scontrol --version` says.");
    else if ((built & mask) != (installed & mask))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "%s was built for Slurm %s, but %s is installed, so %s.\n" REBUILD, path,
                  cryo_show_stamp(built).text, cryo_show_stamp(installed).text, result);
}

static void check_directories(struct cryo_checkup *checkup)
{
    struct cryo_conf_text list = cryo_conf_value(checkup->setup.conf, "PluginDir");
    char *rest = list.text;
    char path[PATH_MAX];

    if (!list.text[0])
        return;
    for (const char *directory = NULL; (directory = strsep(&rest, ":"));)
        if (access(directory, X_OK) != 0)
            cryo_find(checkup, CRYO_LEVEL_FAULT,
                      "PluginDir names \"%s\", which this machine lacks, so no Slurm command runs "
                      "here.\nInstall slurm-cryo on every machine, or correct the path.",
                      directory);
    if (!find_plugin(&checkup->setup, "select_linear.so", path))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "PluginDir leaves out Slurm's own plugins, so nothing of Slurm starts.\nPut the "
                  "directory that holds select_linear.so first.");
}

void cryo_check_filter(struct cryo_checkup *checkup)
{
    const struct cryo_setup *setup = &checkup->setup;
    char path[PATH_MAX];

    check_directories(checkup);
    if (!place_in(listed_filters(setup), "cryo"))
        cryo_find(
            checkup, CRYO_LEVEL_FAULT,
            "JobSubmitPlugins does not list cryo.\nAdd the lines of `cryoctl init slurm.conf` "
            "to %s, and restart slurmctld.",
            setup->conf_path);
    else if (!find_plugin(setup, CRYO_FILTER_FILE, path))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "No directory in PluginDir holds " CRYO_FILTER_FILE ", so slurmctld will not "
                  "start.\nInstall slurm-cryo, and add %s to PluginDir after Slurm's own.",
                  setup->own_plugins);
    else
        check_stamp(checkup, path, 0xffffff, "slurmctld will not start");
}

void cryo_check_order(struct cryo_checkup *checkup)
{
    const struct cryo_conf_text list = listed_filters(&checkup->setup);

    if (place_in(list, "cryo") && place_in(list, "lua") > place_in(list, "cryo"))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "In JobSubmitPlugins lua comes after cryo, so it can undo a job's shape and "
                  "overwrite the reason for a refusal.\nPut cryo last: JobSubmitPlugins=lua,cryo.");
}

static bool has_part(struct cryo_checkup *checkup, const char *plugin, const char *place,
                     const char *name, int mode)
{
    char path[PATH_MAX];

    if (!realpath(plugin, path))
        return false;
    cryo_path_beside(path, sizeof path, path, place);
    cryo_append(path, sizeof path, "%s", name);
    if (access(path, mode) == 0)
        return true;
    cryo_find(checkup, CRYO_LEVEL_FAULT,
              "The plugin's helper %s cannot be %s.\nInstall all of slurm-cryo on each node.", path,
              mode == X_OK ? "run" : "read");
    return false;
}

static void check_helpers(struct cryo_checkup *checkup, const char *plugin)
{
    static const char *const helpers[] = {"cryo-watchdog", "cryo-machine", "cryo-stacks",
                                          "cryo-gpu-probe", "cryo-sweep"};

    (void)has_part(checkup, plugin, "", CRYO_STEPD_FILE, R_OK);
    for (size_t i = 0; i < CRYO_COUNT(helpers); i++)
        if (!has_part(checkup, plugin, CRYO_LIBEXEC_FROM_PLUGIN "/", helpers[i], X_OK))
            return;
}

/* Returns whether the line is ours. */
static bool check_stack_line(struct cryo_checkup *checkup, struct cryo_conf_text line)
{
    const struct cryo_conf_text config = cryo_conf_value(line.text, "config");
    char *position = NULL;
    const char *need = strtok_r(line.text, " \t", &position);
    const char *name = need ? strtok_r(NULL, " \t", &position) : NULL;
    char path[PATH_MAX];

    if (!name || !cryo_equal(cryo_basename(name), CRYO_SPANK_FILE))
        return false;
    cryo_copy(checkup->settings_path, sizeof checkup->settings_path, config.text);
    if (cryo_equal(need, "required"))
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "The plugin is `required`, so after a Slurm upgrade it would stop sbatch and "
                  "slurmd.\nMake it `optional`.");
    if (!find_plugin(&checkup->setup, name, path)) {
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "plugstack.conf names %s, which is missing.\nWrite %s/" CRYO_SPANK_FILE ".", name,
                  checkup->setup.own_plugins);
        return true;
    }
    check_stamp(checkup, path, 0xffff00, "jobs are neither bound nor watched");
    check_helpers(checkup, path);
    return true;
}

void cryo_check_spank(struct cryo_checkup *checkup)
{
    const struct cryo_conf_text path = cryo_setup_plugstack(&checkup->setup);
    char *text = cryo_conf_read(path.text);
    struct cryo_conf_text line;
    unsigned count = 0;

    for (const char *position = text; cryo_conf_next_line(&position, &line);)
        count += check_stack_line(checkup, line);
    free(text);
    if (count == 0)
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "%s does not list " CRYO_SPANK_FILE ".\nAdd `optional %s/" CRYO_SPANK_FILE
                  "`, on login and compute nodes.",
                  path.text, checkup->setup.own_plugins);
    if (count > 1)
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "%s and what it includes list " CRYO_SPANK_FILE " %u times.\nKeep one line.",
                  path.text, count);
}

void cryo_check_settings(struct cryo_checkup *checkup)
{
    struct cryo_error error;

    checkup->settings =
        cryo_settings_load(checkup->settings_path[0] ? checkup->settings_path : NULL,
                           checkup->setup.conf_path, &error);
    checkup->has_broken_settings = error.text[0];
    if (error.text[0])
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "%s.\nCorrect cryo.json. Until then nodes use audit mode, and the controller its "
                  "last good settings.",
                  error.text);
    if (!checkup->settings)
        return;
    cryo_settings_resolve_users(checkup->settings);
    for (size_t i = 0; i < checkup->settings->warning_count; i++)
        cryo_find(checkup, CRYO_LEVEL_WARNING, "cryo.json: %s.\nCorrect or remove it.",
                  checkup->settings->warnings[i]);
}

/* The rest of the filter's line that starts with lead, or NULL. The caller frees it. */
static char *line_after(const char *answer, const char *lead)
{
    const char *found = strstr(answer, lead);

    return found ? strndup(found + strlen(lead), strcspn(found + strlen(lead), "\n")) : NULL;
}

static void compare_settings(struct cryo_checkup *checkup, const char *answer)
{
    char *fingerprint = line_after(answer, CRYO_FINGERPRINT_LEAD);
    char *fault = line_after(answer, CRYO_FAULT_LEAD);
    char *for_nodes = line_after(answer, CRYO_ANSWER_LEAD);
    const bool differs =
        !cryo_equal(fingerprint, cryo_settings_fingerprint(checkup->settings).text);
    const bool lacks_file = checkup->settings->lacks_file;
    struct cryo_error unused;

    if (fault)
        cryo_find(
            checkup, CRYO_LEVEL_FAULT,
            "The controller cannot use %s.\nPut a good file there; {} gives the defaults. The last "
            "good one is cryo_last_good.json in StateSaveLocation.",
            fault);
    else if (checkup->has_broken_settings)
        cryo_find(checkup, CRYO_LEVEL_SKIPPED, "There is no good cryo.json here to compare.");
    else if (differs && lacks_file)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "This machine has no cryo.json. Jobs here follow the controller's mode and "
                  "watchdog settings, but not its paths or apps.\nCopy the controller's "
                  "here: Slurm does not send it, even to configless nodes.");
    else if (differs)
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "This machine's cryo.json differs from the controller's.\nCopy the controller's "
                  "here: Slurm does not send it, even to configless nodes.");
    if (for_nodes && differs && (lacks_file || fault))
        checkup->controller = cryo_settings_parse(for_nodes, strlen(for_nodes), &unused);
    free(fingerprint);
    free(fault);
    free(for_nodes);
}

/* --test-only runs the filter, and queues nothing. */
void cryo_check_controller(struct cryo_checkup *checkup)
{
    static const char comment[] = "--comment=" CRYO_DOCTOR_COMMENT;
    const char *const argv[] = {"sbatch", "--test-only", "--time=1", comment, "--wrap=true", NULL};
    const struct cryo_setup *setup = &checkup->setup;
    struct cryo_error error;

    if (!setup->running) {
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "slurmctld does not answer.\nCorrect any fault above, and see `scontrol ping` "
                  "and its log.");
        return;
    }

    char *answer = cryo_capture(argv, CRYO_ERRORS_CAPTURED, &error);
    const char *theirs = answer ? strstr(answer, CRYO_FINGERPRINT_LEAD) : NULL;
    if (!place_in(cryo_conf_value(setup->running, "JobSubmitPlugins"), "cryo"))
        cryo_find(checkup, CRYO_LEVEL_FAULT,
                  "The running slurmctld has not loaded the filter.\nRestart it, once slurm.conf "
                  "lists cryo.");
    else if (!theirs)
        cryo_find(checkup, CRYO_LEVEL_WARNING,
                  "The filter did not answer a trial job, so cryo.json was not compared, and nodes "
                  "may audit jobs from srun and salloc: %.*s\n"
                  "Restart slurmctld if slurm-cryo was upgraded, or try as a user who may submit.",
                  answer ? (int)strcspn(answer, "\n") : -1, answer ? answer : error.text);
    else
        compare_settings(checkup, answer);
    free(answer);
}
