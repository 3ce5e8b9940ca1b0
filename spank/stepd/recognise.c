#include "recognise.h"

#include <fcntl.h>
#include <slurm/slurm.h>

#include "../options.h"
#include "config/for_nodes.h"
#include "controller.h"
#include "filter/identify.h"
#include "io/file.h"
#include "io/settings_file.h"
#include "protocol/variables.h"

static const char *settings_argument(int argc, char **argv)
{
    const char *path = NULL;

    for (int i = 0; i < argc; i++) {
        if (cryo_after(argv[i], "config="))
            path = cryo_after(argv[i], "config=");
        else
            slurm_error(
                "cryo: plugstack.conf: \"%s\" is not known; the only argument is config=PATH",
                argv[i]);
    }
    return path;
}

/* A batch step's command is the copy of its script that slurmd put in its own spool directory. */
static char *read_source(spank_t spank, const struct cryo_step *step,
                         struct cryo_scan_input *source)
{
    char **argv = NULL;
    char **env = NULL;
    int argc = 0;

    *source = (struct cryo_scan_input){0};
    if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS || argc < 1 || !argv)
        return NULL;
    if (spank_get_item(spank, S_JOB_ENV, &env) == ESPANK_SUCCESS)
        while (env && env[source->env_count])
            source->env_count++;
    source->env = env;

    char *script = step->is_batch && strcmp(cryo_basename(argv[0]), "slurm_script") == 0
                       ? cryo_file_read(argv[0], O_NOFOLLOW, CRYO_MAX_SCRIPT_BYTES, NULL)
                       : NULL;
    source->script = script;
    source->argv = argv;
    source->argc = step->is_batch && !script ? 0 : (size_t)argc;
    return script;
}

/* A step's own command comes before what the filter found in the job's script. */
static int identify_source(spank_t spank, struct cryo_step *step,
                           const struct cryo_scan_input *source, struct cryo_identity *identity,
                           struct cryo_error *error)
{
    const struct cryo_step_variable app = cryo_step_getenv(spank, CRYO_ENV_APP);
    const struct cryo_step_variable type = cryo_step_getenv(spank, CRYO_ENV_TYPE);
    const bool allow_opt_out = step->rules->allow_opt_out;
    struct cryo_options *options = &step->options;

    if (!options->type[0] && cryo_is_name(type.text))
        cryo_copy(options->type, sizeof options->type, type.text);
    if (!step->is_batch) {
        const int failed = cryo_identify(step->settings, step->rules, allow_opt_out, options,
                                         source, identity, error);

        if (options->app[0] || identity->scan_result.profile)
            return failed;
    }
    if (cryo_settings_app(step->settings, app.text))
        cryo_copy(options->app, sizeof options->app, app.text);
    return cryo_identify(step->settings, step->rules, allow_opt_out, options, source, identity,
                         error);
}

static bool assigns_any(const char *script, const char *const *names)
{
    for (; script && names && *names; names++)
        for (const char *at = script; (at = strstr(at, *names)); at++)
            if (at[strlen(*names)] == '=')
                return true;
    return false;
}

/* The filter honours the rest for any job: --cryo-min-vram, --cryo-explain and a RAM cache. */
static bool has_options_for_ours(const struct cryo_options *options)
{
    return options->app[0] || options->type[0] || options->cpus_per_gpu || options->bind_off ||
           options->bind_gpu_per_task || options->bind_verbose ||
           options->gpu_busy.kind != CRYO_GUARD_UNSET || options->stall_s != 0 ||
           options->on_stall.kind != CRYO_ACTION_UNSET || options->log[0] || options->trace ||
           options->cache == CRYO_CACHE_SSD;
}

static void identify(spank_t spank, struct cryo_step *step)
{
    /* For a profile that only the controller's cryo.json has. Nothing is assumed about it. */
    static const struct cryo_profile unknown = {.name = "unknown", .may_wait = true};
    const bool filter_knew = cryo_step_getenv(spank, CRYO_ENV_APP).text[0];
    const bool has_options = has_options_for_ours(&step->options);
    struct cryo_identity identity;
    struct cryo_scan_input source;
    struct cryo_error error;
    char *script = read_source(spank, step, &source);
    const int failed = identify_source(spank, step, &source, &identity, &error);
    const bool opts_out = strcmp(step->options.app, CRYO_APP_NONE) == 0;

    step->profile = !identity.profile && filter_knew && !opts_out ? &unknown : identity.profile;
    step->sets_own_threads = step->profile && assigns_any(script, step->profile->thread_variables);
    step->maps_own_ranks = step->profile && script && strcasestr(script, ":PE=");
    free(script);
    step->uses_daemon = identity.scan_result.uses_daemon;
    step->starts_ranks = identity.scan_result.needs_ranks;
    cryo_copy(step->type, sizeof step->type, identity.type);
    if (!step->profile && has_options && !opts_out && step->is_batch)
        cryo_step_tell(step,
                       "this job's --cryo options apply only to srun steps of cryo-EM programs: %s",
                       failed ? error.text : identity.remark);
}

void cryo_step_recognise(spank_t spank, int argc, char **argv, struct cryo_step *step)
{
    struct cryo_error broken;
    uint32_t step_id = SLURM_EXTERN_CONT;

    if (spank_get_item(spank, S_JOB_STEPID, &step_id) != ESPANK_SUCCESS ||
        step_id == SLURM_EXTERN_CONT || step_id == SLURM_INTERACTIVE_STEP ||
        spank_get_item(spank, S_JOB_ID, &step->job_id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_UID, &step->uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &step->gid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step->task_count) != ESPANK_SUCCESS)
        return;
    step->is_batch = step_id == SLURM_BATCH_SCRIPT;
    step->settings =
        cryo_settings_load(settings_argument(argc, argv), cryo_step_slurm_conf(), &broken);
    if (!step->settings)
        return;

    const struct cryo_step_variable partition = cryo_step_getenv(spank, "SLURM_JOB_PARTITION");
    step->rules = cryo_settings_rules(step->settings, partition.text);
    cryo_spank_options_collect(spank, &step->options);
    identify(spank, step);
    if (!step->profile && step->options.cache != CRYO_CACHE_RAM)
        return;

    /* Only now, so that other jobs never wait for a directory service or the controller. */
    cryo_settings_resolve_users(step->settings);
    const bool is_exempt = cryo_settings_exempt(step->settings, partition.text, step->uid);
    if ((is_exempt && step->options.cache != CRYO_CACHE_RAM) ||
        cryo_controller_consult(spank, partition.text, step) || is_exempt)
        step->profile = NULL;
    if (!step->profile && step->options.cache != CRYO_CACHE_RAM)
        return;
    step->allowed = cryo_for_nodes_apply(step->settings, step->controller, partition.text);
    step->rules = &step->allowed;
    step->audit = step->rules->mode == CRYO_MODE_AUDIT ||
                  strcmp(cryo_step_getenv(spank, CRYO_ENV_MODE).text, "audit") == 0;
    if (broken.text[0]) {
        slurm_error("cryo: %s. The mode on this node is audit", broken.text);
        cryo_step_tell(
            step,
            "this node's cryo.json is broken, so the job is watched in audit mode and not bound");
    }
}
