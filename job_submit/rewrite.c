/* Every new string is allocated first, so that a job is rewritten whole or not at all. */
#include "rewrite.h"

#include "filter/environment.h"
#include "protocol/variables.h"

enum {
    TRES_SIZE = 2048,
    MAX_EDITS = CRYO_COUNT(((struct cryo_env_edits *)0)->edit),
};

/* New strings wait here until every allocation has succeeded. */
struct changes {
    struct {
        char **field;
        char *value;
    } strings[16];
    size_t string_count;
    struct cryo_env_edits edits;
    char *variables[MAX_EDITS]; /* "NAME=value" for each edit that is not an unset */
    char *undos[MAX_EDITS];     /* for each that changes one of Slurm's own variables */
    char **environment;
    bool failed;
};

static void *allocate(size_t count, size_t size)
{
    return slurm_xcalloc(count, size, false, true, __FILE__, __LINE__, __func__);
}

static void release(void *pointer)
{
    slurm_xfree(&pointer);
}

/* first may be NULL, and then the separator is left out. */
static char *joined(const char *first, const char *separator, const char *second)
{
    if (!first || !*first)
        first = separator = "";

    char *text = allocate(strlen(first) + strlen(separator) + strlen(second) + 1, 1);
    if (text)
        stpcpy(stpcpy(stpcpy(text, first), separator), second);
    return text;
}

void cryo_add_message(char **message, const char *line)
{
    char *longer = message ? joined(*message, "\n", line) : NULL;

    if (longer) {
        release(*message);
        *message = longer;
    }
}

static void stage_joined(struct changes *changes, char **field, const char *first,
                         const char *separator, const char *second)
{
    char *value = *second ? joined(first, separator, second) : NULL;

    changes->failed |= *second && !value;
    changes->strings[changes->string_count].field = field;
    changes->strings[changes->string_count++].value = value;
}

/* An empty value clears the field. */
static void stage(struct changes *changes, char **field, const char *value)
{
    stage_joined(changes, field, NULL, "", value);
}

static void stage_gpus(struct changes *changes, job_desc_msg_t *job,
                       const struct cryo_request *asked, const struct cryo_request *given)
{
    char **const fields[CRYO_SCOPE_COUNT] = {[CRYO_PER_NODE] = &job->tres_per_node,
                                             [CRYO_PER_JOB] = &job->tres_per_job,
                                             [CRYO_PER_TASK] = &job->tres_per_task,
                                             [CRYO_PER_SOCKET] = &job->tres_per_socket};
    char text[TRES_SIZE];

    for (size_t scope = 0; scope < CRYO_SCOPE_COUNT; scope++) {
        /* From 23.11, -c is repeated in tres_per_task, and srun dies if the two disagree. */
        const bool per_task = scope == CRYO_PER_TASK;
        const bool cpus_differ =
            per_task && *fields[scope] && asked->cpus_per_task != given->cpus_per_task;

        if (!cpus_differ && cryo_gpus_equal(&asked->gpus[scope], &given->gpus[scope]))
            continue;
        cryo_tres_rewrite(text, sizeof text, *fields[scope],
                          per_task ? CRYO_TASK_DIALECT : CRYO_DIALECT, &given->gpus[scope],
                          given->cpus_per_task);
        stage(changes, fields[scope], text);
        if (per_task)
            cryo_environment_add(&changes->edits, *text ? CRYO_EDIT_UPDATE : CRYO_EDIT_UNSET,
                                 "SLURM_TRES_PER_TASK", text);
    }
}

static void stage_shape(struct changes *changes, job_desc_msg_t *job,
                        const struct cryo_request *asked, const struct cryo_decision *decision)
{
    const struct cryo_request *given = &decision->given;

    stage_gpus(changes, job, asked, given);
    if (given->cpus_per_gpu != asked->cpus_per_gpu)
        stage_joined(changes, &job->cpus_per_tres, CRYO_GPU_PREFIX, ":",
                     given->cpus_per_gpu ? cryo_show_count(given->cpus_per_gpu).text : "");
    if (given->memory.kind == CRYO_MEM_PER_GPU && given->memory.mb != asked->memory.mb)
        stage_joined(changes, &job->mem_per_tres, CRYO_GPU_PREFIX, ":",
                     cryo_show_count(given->memory.mb).text);
    if (!cryo_equal(given->partitions, asked->partitions))
        stage(changes, &job->partition, given->partitions);
    if (given->required.count != asked->required.count)
        stage(changes, &job->req_nodes, given->required.names[0]);
    if (decision->exclude)
        stage_joined(changes, &job->exc_nodes, job->exc_nodes, ",", decision->exclude);
#if CRYO_HAS_JOB_SIZE_STR
    if (given->max_nodes != asked->max_nodes)
        stage(changes, &job->job_size_str, "");
#endif
    /* A binding that deals GPUs out to tasks would hide most of them from the only one. */
    if (cryo_request_tasks(asked) > 1 && given->tasks == 1 && job->tres_bind &&
        (strstr(job->tres_bind, "per_task:") || strstr(job->tres_bind, "single:"))) {
        stage(changes, &job->tres_bind, "");
        cryo_environment_add(&changes->edits, CRYO_EDIT_UPDATE, "SLURM_GPU_BIND", "none");
        cryo_environment_add(&changes->edits, CRYO_EDIT_UPDATE, "SLURM_TRES_BIND", "gres/gpu:none");
    }
}

/* Lets sbatch, run by this job, put the variable back for the job that it submits. */
static void stage_undo(struct changes *changes, const job_desc_msg_t *job, size_t index)
{
    const struct cryo_env_edit *edit = &changes->edits.edit[index];
    const char *ours = edit->kind == CRYO_EDIT_UNSET ? "" : edit->value;
    char undo[TRES_SIZE] = CRYO_ENV_UNDO;

    if (cryo_after(edit->name, CRYO_ENV_PREFIX))
        return;

    const char *found = cryo_env_find(job->environment, job->env_size, edit->name);
    const struct cryo_shown stock = cryo_show_count(edit->stock_count);
    const char *submitted = found ? found : "";
    const char *original = edit->stock_count ? stock.text : submitted;
    if (cryo_equal(ours, original) || (!found && edit->kind == CRYO_EDIT_UPDATE))
        return;
    cryo_append(undo, sizeof undo, "%s=%s", edit->name, ours);
    changes->failed |= !(changes->undos[index] = joined(undo, "|", original));
}

static void stage_environment(struct changes *changes, const job_desc_msg_t *job)
{
    for (size_t i = 0; i < changes->edits.count; i++) {
        const struct cryo_env_edit *edit = &changes->edits.edit[i];

        if (edit->kind == CRYO_EDIT_SET || edit->kind == CRYO_EDIT_UPDATE)
            changes->failed |= !(changes->variables[i] = joined(edit->name, "=", edit->value));
        stage_undo(changes, job, i);
    }
    changes->environment = allocate(job->env_size + 2 * changes->edits.count + 1, sizeof(char *));
    changes->failed |= !changes->environment || changes->edits.overflowed;
}

/* The index of the edit for a "NAME=value", or the number of edits. */
static size_t edit_for(const struct cryo_env_edits *edits, const char *variable)
{
    const bool is_slurms = variable[0] == 'S' && (variable[1] == 'L' || variable[1] == 'R');
    const size_t length = is_slurms ? strcspn(variable, "=") : 0;

    for (size_t i = 0; length && i < edits->count; i++)
        if (strncmp(edits->edit[i].name, variable, length) == 0 && !edits->edit[i].name[length])
            return i;
    return edits->count;
}

/* slurmctld writes the array by its size and frees it up to its NULL, so the two must agree. */
static void commit_environment(struct changes *changes, job_desc_msg_t *job)
{
    struct cryo_env_edits *edits = &changes->edits;
    uint32_t count = 0;

    for (uint32_t i = 0; i < job->env_size; i++) {
        char *variable = job->environment[i];
        const size_t edit = variable ? edit_for(edits, variable) : edits->count;

        if (edit < edits->count) {
            release(variable);
            if (edits->edit[edit].kind == CRYO_EDIT_UPDATE)
                edits->edit[edit].kind = CRYO_EDIT_SET;
        } else if (variable) {
            changes->environment[count++] = variable;
        }
    }
    for (size_t i = 0; i < edits->count; i++) {
        if (edits->edit[i].kind == CRYO_EDIT_SET) {
            changes->environment[count++] = changes->variables[i];
            changes->variables[i] = NULL;
        }
        if (changes->undos[i])
            changes->environment[count++] = changes->undos[i];
        changes->undos[i] = NULL;
    }
    changes->environment[count] = NULL;
    release((void *)job->environment);
    job->environment = changes->environment;
    job->env_size = count;
    changes->environment = NULL;
}

static uint16_t to16(uint32_t value)
{
    return value ? (uint16_t)CRYO_MIN(value, NO_VAL16 - 1U) : NO_VAL16;
}

static void commit_numbers(job_desc_msg_t *job, const struct cryo_request *asked,
                           const struct cryo_decision *decision)
{
    const struct cryo_request *given = &decision->given;

    if (given->max_nodes == 1)
        job->min_nodes = job->max_nodes = 1;
    if (given->memory.kind != CRYO_MEM_PER_GPU && !cryo_request_same_memory(asked, given))
        job->pn_min_memory =
            given->memory.mb | (given->memory.kind == CRYO_MEM_PER_CPU ? MEM_PER_CPU : 0);
    if (!cryo_request_same_tasks(asked, given)) {
        job->num_tasks = given->tasks;
        job->bitflags |= JOB_NTASKS_SET;
        job->ntasks_per_node = to16(given->tasks_per_node);
        job->ntasks_per_socket = to16(given->tasks_per_socket);
        job->ntasks_per_tres = to16(given->tasks_per_gpu);
    }
    /* slurmctld only ever raises min_cpus and pn_min_cpus, so both must follow. */
    if (!cryo_request_same_tasks(asked, given) || !cryo_request_same_cpus(asked, given)) {
        job->cpus_per_task = to16(given->cpus_per_task);
        job->pn_min_cpus = to16(given->cpus_per_node);
        job->min_cpus = given->overcommit ? 1 : (uint32_t)cryo_request_task_cpus(given);
        if (job->max_cpus != NO_VAL)
            job->max_cpus = CRYO_MAX(job->max_cpus, job->min_cpus);
        if (given->cpus_per_task != asked->cpus_per_task)
            job->bitflags |= JOB_CPUS_SET;
    }
}

int cryo_rewrite(job_desc_msg_t *job, const struct cryo_request *asked,
                 const struct cryo_decision *decision, const char *record, const char *log_line)
{
    const bool reshapes = decision->outcome == CRYO_SHAPED && !decision->audit;
    struct changes changes;

    changes.string_count = 0;
    changes.environment = NULL;
    changes.failed = false;
    memset((void *)changes.variables, 0, sizeof changes.variables);
    memset((void *)changes.undos, 0, sizeof changes.undos);

    cryo_environment_edits(asked, decision, log_line, &changes.edits);
    if (reshapes)
        stage_shape(&changes, job, asked, decision);
    /* srun and salloc keep their environment to themselves. */
    if (job->environment && job->script && changes.edits.count)
        stage_environment(&changes, job);
    /* In a federation, each sibling's filter sees the job again. */
    if (reshapes || !job->admin_comment || !strstr(job->admin_comment, "cryo: "))
        stage_joined(&changes, &job->admin_comment, job->admin_comment, "; ", record);

    if (!changes.failed && reshapes)
        commit_numbers(job, asked, decision);
    if (!changes.failed && changes.environment && job->environment)
        commit_environment(&changes, job);
    for (size_t i = 0; i < changes.string_count; i++) {
        char **field = changes.strings[i].field;

        release(changes.failed ? changes.strings[i].value : *field);
        if (!changes.failed)
            *field = changes.strings[i].value;
    }
    for (size_t i = 0; i < changes.edits.count; i++) {
        release(changes.variables[i]);
        release(changes.undos[i]);
    }
    release((void *)changes.environment);
    return changes.failed ? -1 : 0;
}
