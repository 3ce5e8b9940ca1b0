#include "watchdog_args.h"

#include <slurm/slurm.h>
#include <stdio.h>

#include "gpu/reading.h"
#include "protocol/variables.h"

void cryo_watchdog_args_leave_to_steps(spank_t spank, const struct cryo_step *step)
{
    const enum cryo_action_kind action = step->options.on_stall.kind;

    if (step->is_batch && (action == CRYO_ACTION_CANCEL || action == CRYO_ACTION_REQUEUE) &&
        cryo_step_item(spank, S_JOB_ARRAY_TASK_ID, NO_VAL) != NO_VAL)
        (void)spank_setenv(spank, CRYO_ENV_ELEMENT, cryo_show_count(step->job_id).text, 1);
}

/*
 * An array element must be named ARRAY_TASK: its plain id is ignored by Slurm 22.05, or for the
 * last element means the whole array. Returns false if the name is not certain.
 */
static bool name_target(spank_t spank, const struct cryo_step *step, char *target, size_t size)
{
    uint32_t array_id = 0;
    uint32_t task = 0;

    cryo_copy(target, size, cryo_show_count(step->job_id).text);
    if (step->is_batch) {
        array_id = cryo_step_item(spank, S_JOB_ARRAY_ID, 0);
        task = cryo_step_item(spank, S_JOB_ARRAY_TASK_ID, NO_VAL);
    } else if (cryo_parse_count(cryo_step_getenv(spank, "SLURM_ARRAY_JOB_ID").text, &array_id)) {
        /* The variables may be those of an array that submitted this job. */
        if (strcmp(cryo_step_getenv(spank, CRYO_ENV_ELEMENT).text, target) != 0 &&
            array_id != step->job_id)
            return false;
        if (!cryo_parse_count(cryo_step_getenv(spank, "SLURM_ARRAY_TASK_ID").text, &task))
            return false;
    }
    if (array_id && task != NO_VAL)
        snprintf(target, size, "%u_%u", array_id, task);
    return true;
}

static void fill_terms(spank_t spank, const struct cryo_step *step,
                       struct cryo_judge_config *config)
{
    uint32_t nodes = 1;

    cryo_judge_config_choose(config, step->rules, &step->options);
    config->job_id = step->job_id;
    config->interval_s = cryo_interval_for(config->window_s);
    config->audit = step->audit;
    config->uses_daemon = step->uses_daemon;
    cryo_copy(config->partition, sizeof config->partition,
              cryo_step_getenv(spank, "SLURM_JOB_PARTITION").text);
    (void)cryo_parse_count(cryo_step_getenv(spank, "SLURM_JOB_NUM_NODES").text, &nodes);
    config->spans_nodes = nodes > 1 || step->is_on_other_node ||
                          cryo_step_item(spank, S_JOB_NNODES, 1) > 1 ||
                          cryo_step_getenv(spank, "SLURM_HET_SIZE").text[0];
    if (!name_target(spank, step, config->target, sizeof config->target) &&
        config->action.kind != CRYO_ACTION_SIGNAL)
        config->action = (struct cryo_action){CRYO_ACTION_WARN, 0};
}

/* Slurm's own variable says whether there are any: the other may be left from a login node. */
static void list_gpus(spank_t spank, const struct cryo_step *step, struct cryo_watchdog_args *args)
{
    const struct cryo_step_variable given =
        cryo_step_getenv(spank, step->is_batch ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");

    if (given.text[0] && spank_getenv(spank, "CUDA_VISIBLE_DEVICES", args->gpus,
                                      sizeof args->gpus) != ESPANK_SUCCESS)
        cryo_copy(args->gpus, sizeof args->gpus, given.text);
}

static void fill_resources(spank_t spank, const struct cryo_step *step,
                           struct cryo_watchdog_args *args)
{
    const uint64_t first_cpus =
        strtoull(cryo_step_getenv(spank, "SLURM_JOB_CPUS_PER_NODE").text, NULL, 10);

    args->asked = cryo_resources_parse(cryo_step_getenv(spank, CRYO_ENV_ASKED).text);
    args->given.cpus = step->is_on_other_node ? 0 : (uint32_t)CRYO_MIN(first_cpus, UINT16_MAX);
    args->given.gpus = cryo_gpu_list_length(args->gpus);
    args->given.nodes = cryo_step_item(spank, S_JOB_NNODES, 1);
    (void)cryo_parse_count(cryo_step_getenv(spank, "SLURM_JOB_NUM_NODES").text, &args->given.nodes);
    (void)spank_get_item(spank, S_JOB_ALLOC_MEM, &args->given.memory_mb);
    if (step->starts_ranks)
        args->ranks = CRYO_MAX(cryo_step_item(spank, S_JOB_TOTAL_TASK_COUNT, 1), 1);
    cryo_copy(args->name, sizeof args->name, cryo_step_getenv(spank, "SLURM_JOB_NAME").text);
    cryo_copy(args->cache, sizeof args->cache, step->cache);
    args->cache_mb = step->cache[0] ? step->options.cache_mb : 0;
}

void cryo_watchdog_args_fill(spank_t spank, const struct cryo_step *step,
                             struct cryo_watchdog_args *args)
{
    const struct cryo_settings *settings = step->settings;

    memset(args, 0, sizeof *args);
    cryo_watchdog_args_set_profile(args, step->profile);
    fill_terms(spank, step, &args->config);
    list_gpus(spank, step, args);
    fill_resources(spank, step, args);
    args->step_id = cryo_step_item(spank, S_JOB_STEPID, 0);
    (void)spank_get_item(spank, S_TASK_PID, &args->task_pid);
    args->is_batch = step->is_batch;
    args->only_guards = step->is_covered;
    args->guard = cryo_step_guard(step);
    args->shares_gpus = cryo_step_shares_gpus(spank);
    args->knows_all_gpus =
        step->is_batch && (args->gpus[0] || step->has_gpus_hidden) && !strstr(args->gpus, "MIG-");
    args->trace = step->options.trace || step->rules->trace;
    args->gpu_deadline_s = settings->gpu_deadline_s;
    cryo_copy(args->directory, sizeof args->directory, step->directory);
    cryo_copy(args->type, sizeof args->type, step->type);
    cryo_copy(args->messages, sizeof args->messages, step->messages);
    cryo_copy(args->other_node, sizeof args->other_node,
              step->is_on_other_node ? cryo_step_node() : "");
    cryo_copy(args->log, sizeof args->log, step->options.log);
    cryo_copy(args->notify, sizeof args->notify, step->rules->notify ? step->rules->notify : "");
    cryo_copy(args->nvml_library, sizeof args->nvml_library,
              settings->nvml_library ? settings->nvml_library : "");
}
