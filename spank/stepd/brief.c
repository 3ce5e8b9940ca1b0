#include "brief.h"

#include <slurm/slurm.h>
#include <stdio.h>

#include "gpu/reading.h"

/* The job's id, where its batch step saw that it is an array element. */
#define ELEMENT CRYO_ENV_PREFIX "ELEMENT"

void cryo_brief_leave_to_steps(spank_t spank, const struct cryo_step *step)
{
    const enum cryo_action_kind action = step->options.on_stall.kind;

    if (step->is_batch && (action == CRYO_ACTION_CANCEL || action == CRYO_ACTION_REQUEUE) &&
        cryo_step_item(spank, S_JOB_ARRAY_TASK_ID, NO_VAL) != NO_VAL)
        (void)spank_setenv(spank, ELEMENT, cryo_show_count(step->job_id).text, 1);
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
        if (strcmp(cryo_step_getenv(spank, ELEMENT).text, target) != 0 && array_id != step->job_id)
            return false;
        if (!cryo_parse_count(cryo_step_getenv(spank, "SLURM_ARRAY_TASK_ID").text, &task))
            return false;
    }
    if (array_id && task != NO_VAL)
        snprintf(target, size, "%u_%u", array_id, task);
    return true;
}

static void fill_terms(spank_t spank, const struct cryo_step *step, struct cryo_terms *terms)
{
    uint32_t nodes = 1;

    cryo_terms_choose(terms, step->rules, &step->options);
    terms->job_id = step->job_id;
    terms->interval_s = cryo_interval_for(terms->window_s);
    terms->audit = step->audit;
    terms->uses_daemon = step->uses_daemon;
    cryo_copy(terms->partition, sizeof terms->partition,
              cryo_step_getenv(spank, "SLURM_JOB_PARTITION").text);
    (void)cryo_parse_count(cryo_step_getenv(spank, "SLURM_JOB_NUM_NODES").text, &nodes);
    terms->spans_nodes = nodes > 1 || step->is_on_other_node ||
                         cryo_step_item(spank, S_JOB_NNODES, 1) > 1 ||
                         cryo_step_getenv(spank, "SLURM_HET_SIZE").text[0];
    if (!name_target(spank, step, terms->target, sizeof terms->target) &&
        terms->action.kind != CRYO_ACTION_SIGNAL)
        terms->action = (struct cryo_action){CRYO_ACTION_WARN, 0};
}

/* Slurm's own variable says whether there are any: the other may be left from a login node. */
static void list_gpus(spank_t spank, const struct cryo_step *step, struct cryo_brief *brief)
{
    const struct cryo_step_variable given =
        cryo_step_getenv(spank, step->is_batch ? "SLURM_JOB_GPUS" : "SLURM_STEP_GPUS");

    if (given.text[0] && spank_getenv(spank, "CUDA_VISIBLE_DEVICES", brief->gpus,
                                      sizeof brief->gpus) != ESPANK_SUCCESS)
        cryo_copy(brief->gpus, sizeof brief->gpus, given.text);
}

static void fill_resources(spank_t spank, const struct cryo_step *step, struct cryo_brief *brief)
{
    const uint64_t first_cpus =
        strtoull(cryo_step_getenv(spank, "SLURM_JOB_CPUS_PER_NODE").text, NULL, 10);

    brief->asked = cryo_resources_parse(cryo_step_getenv(spank, CRYO_ENV_ASKED).text);
    brief->given.cpus = step->is_on_other_node ? 0 : (uint32_t)CRYO_MIN(first_cpus, UINT16_MAX);
    brief->given.gpus = cryo_gpu_list_length(brief->gpus);
    brief->given.nodes = cryo_step_item(spank, S_JOB_NNODES, 1);
    (void)cryo_parse_count(cryo_step_getenv(spank, "SLURM_JOB_NUM_NODES").text,
                           &brief->given.nodes);
    (void)spank_get_item(spank, S_JOB_ALLOC_MEM, &brief->given.memory_mb);
    if (step->starts_ranks)
        brief->ranks = CRYO_MAX(cryo_step_item(spank, S_JOB_TOTAL_TASK_COUNT, 1), 1);
    cryo_copy(brief->name, sizeof brief->name, cryo_step_getenv(spank, "SLURM_JOB_NAME").text);
    cryo_copy(brief->cache, sizeof brief->cache, step->cache);
    brief->cache_mb = step->cache[0] ? step->options.cache_mb : 0;
}

void cryo_brief_fill(spank_t spank, const struct cryo_step *step, struct cryo_brief *brief)
{
    const struct cryo_settings *settings = step->settings;

    memset(brief, 0, sizeof *brief);
    cryo_brief_set_profile(brief, step->profile);
    fill_terms(spank, step, &brief->terms);
    list_gpus(spank, step, brief);
    fill_resources(spank, step, brief);
    brief->step_id = cryo_step_item(spank, S_JOB_STEPID, 0);
    (void)spank_get_item(spank, S_TASK_PID, &brief->task_pid);
    brief->is_batch = step->is_batch;
    brief->only_guards = step->is_covered;
    brief->guard = cryo_step_guard(step);
    brief->shares_gpus = cryo_step_shares_gpus(spank);
    brief->knows_all_gpus =
        step->is_batch && (brief->gpus[0] || step->has_gpus_hidden) && !strstr(brief->gpus, "MIG-");
    brief->trace = step->options.trace || step->rules->trace;
    brief->gpu_deadline_s = settings->gpu_deadline_s;
    cryo_copy(brief->directory, sizeof brief->directory, step->directory);
    cryo_copy(brief->type, sizeof brief->type, step->type);
    cryo_copy(brief->messages, sizeof brief->messages, step->messages);
    cryo_copy(brief->other_node, sizeof brief->other_node,
              step->is_on_other_node ? cryo_step_node() : "");
    cryo_copy(brief->log, sizeof brief->log, step->options.log);
    cryo_copy(brief->notify, sizeof brief->notify, step->rules->notify ? step->rules->notify : "");
    cryo_copy(brief->nvml_library, sizeof brief->nvml_library,
              settings->nvml_library ? settings->nvml_library : "");
}
