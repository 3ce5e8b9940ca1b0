/* Which of Slurm's variables describe the job's size, and which uses of them are understood. */
#include "apps/size.h"

#include "apps/step.h"

#define SLURM_PREFIX "SLURM_"

/* A variable of Slurm's that is not here counts as a size. */
static const struct {
    const char *names;
    const char *value;
} slurm_variables[] = {
    {"CPUS_PER_TASK CPUS_ON_NODE JOB_CPUS_PER_NODE CPUS_PER_GPU", CRYO_TEXT_CPUS},
    {"NTASKS NPROCS NTASKS_PER_NODE TASKS_PER_NODE NTASKS_PER_SOCKET NTASKS_PER_CORE "
     "STEP_NUM_TASKS STEP_TASKS_PER_NODE NTASKS_PER_GPU",
     CRYO_TEXT_TASKS},
    {"JOB_ID JOBID SUBMIT_DIR ARRAY_TASK_ID ARRAY_JOB_ID JOB_NAME TMPDIR SCRATCH JOB_USER JOB_UID "
     "JOB_GID JOB_ACCOUNT JOB_QOS JOB_PARTITION JOB_RESERVATION JOB_START_TIME JOB_END_TIME "
     "SUBMIT_HOST CLUSTER_NAME RESTART_COUNT ARRAY_TASK_COUNT ARRAY_TASK_MIN ARRAY_TASK_MAX "
     "ARRAY_TASK_STEP STEP_ID STEPID TASK_PID CONF EXPORT_ENV MPI_TYPE UNBUFFEREDIO KILL_BAD_EXIT "
     "LABELIO TIME_FORMAT",
     CRYO_TEXT_UNKNOWN},
    {"PROCID LOCALID", CRYO_TEXT_UNKNOWN CRYO_TEXT_TASKS},
};

/* These say how srun binds its tasks, as its options do. */
static const char binding_variables[] = "SLURM_CPU_BIND SLURM_CPU_BIND_TYPE SLURM_CPU_BIND_LIST "
                                        "SLURM_CPU_BIND_VERBOSE SLURM_MEM_BIND SLURM_HINT";

static bool is_named(const char *name, size_t length, const char *text)
{
    return length == strlen(text) && memcmp(name, text, length) == 0;
}

static bool is_slurms(const char *name, size_t length)
{
    return length > strlen(SLURM_PREFIX) && memcmp(name, SLURM_PREFIX, strlen(SLURM_PREFIX)) == 0;
}

static struct cryo_word slurm_value(struct cryo_scanner *scanner, const char *name, size_t length)
{
    const char *value = CRYO_TEXT_SIZE;

    name += strlen(SLURM_PREFIX);
    length -= strlen(SLURM_PREFIX);
    scanner->scan_result->reads_mem_per_cpu |= is_named(name, length, "MEM_PER_CPU");
    for (size_t i = 0; i < CRYO_COUNT(slurm_variables); i++)
        if (cryo_listed(&scanner->budget, slurm_variables[i].names, name, length)) {
            value = slurm_variables[i].value;
            break;
        }
    return (struct cryo_word){value, strlen(value), cryo_marks_in(value, strlen(value))};
}

void cryo_size_set_source(struct cryo_scanner *scanner, const char *name, size_t length)
{
    if (length >= sizeof scanner->size_name || cryo_name_length(name) < length) {
        name = "a variable";
        length = strlen(name);
    }
    cryo_spend(&scanner->budget, CRYO_COST_STEP + length);
    memcpy(scanner->size_name, name, length);
    scanner->size_name[length] = '\0';
}

/* Where conda and mamba are, once a shell has been set up for them. */
static struct cryo_word usual_value(const char *name, size_t length)
{
    static const char conda[] = CRYO_TEXT_UNKNOWN "/bin/conda";

    if (is_named(name, length, "CONDA_EXE") || is_named(name, length, "MAMBA_EXE"))
        return (struct cryo_word){conda, sizeof conda - 1, CRYO_MARK_UNKNOWN};
    return (struct cryo_word){0};
}

struct cryo_word cryo_variable_read(struct cryo_scanner *scanner, const char *name, size_t length)
{
    struct cryo_word value = {0};

    if (is_slurms(name, length)) {
        value = slurm_value(scanner, name, length);
    } else {
        const struct cryo_variable *variable =
            cryo_variables_get(&scanner->variables, name, length);

        if (variable)
            value = variable->value.text ? variable->value : usual_value(name, length);
    }
    scanner->scan_result->reads_cpu_count |= (value.marks & CRYO_MARK_CPUS) != 0;
    if (value.marks & (CRYO_MARK_CPUS | CRYO_MARK_SIZE))
        cryo_size_set_source(scanner, name, length);
    return value;
}

void cryo_size_note_threads(struct cryo_scanner *scanner, const char *name, const char *value)
{
    const size_t length = strlen(value);
    const unsigned marks = cryo_marks_in(value, length);

    cryo_spend(&scanner->budget, CRYO_COST_STEP + 2 * length);
    cryo_raise_to_literal(&scanner->scan_result->threads, value);
    if (marks & CRYO_MARK_UNKNOWN)
        cryo_mixed(scanner, name, "is given a thread count that is known only when the job runs");
}

/* Slurm or a module may have exported some that the job's own environment lacks. */
static bool is_exported(struct cryo_scanner *scanner, const char *name, size_t length)
{
    static const char *const patterns[] = {"*_NUM_THREADS", "*_VISIBLE_DEVICES", "SLURM_*"};
    const struct cryo_variable *variable = cryo_variables_get(&scanner->variables, name, length);

    for (size_t i = 0; i < CRYO_COUNT(patterns); i++)
        if (cryo_pattern_matches(&scanner->budget, patterns[i], name, length))
            return true;
    return scanner->exports_all || (variable && variable->is_exported);
}

void cryo_variable_export(struct cryo_scanner *scanner, const char *name, size_t length)
{
    struct cryo_variable *variable =
        scanner->is_defining ? NULL : cryo_variables_get(&scanner->variables, name, length);

    if (!variable)
        return;
    variable->is_exported = true;
    cryo_size_pass(scanner, variable->value.marks);
}

static void note_slurm_variable(struct cryo_scanner *scanner, const char *name, size_t length,
                                const struct cryo_word *value)
{
    /* A map or a mask names CPUs or memory by number. */
    if (cryo_listed(&scanner->budget, binding_variables, name, length) && !value->marks &&
        !strchr(value->text, ':'))
        return;
    scanner->scan_result->step_is_exact |=
        is_named(name, length, "SLURM_EXACT") || is_named(name, length, "SLURM_EXCLUSIVE");
    if (slurm_value(scanner, name, length).marks & CRYO_SIZE_MARKS) {
        cryo_size_set_source(scanner, name, length);
        cryo_mixed(scanner, scanner->size_name, "is changed by the script");
    }
}

void cryo_variable_assign(struct cryo_scanner *scanner, const char *name, size_t length,
                          struct cryo_word value)
{
    if (scanner->is_defining)
        return;
    if (value.marks & CRYO_SIZE_MARKS && is_exported(scanner, name, length))
        cryo_size_pass(scanner, value.marks);
    if (is_named(name, length, "OMP_NUM_THREADS")) {
        cryo_size_note_threads(scanner, "OMP_NUM_THREADS", value.text);
    } else if (is_named(name, length, "SRUN_CPUS_PER_TASK")) {
        cryo_step_read_default_cpus(scanner, &value);
    } else if (is_named(name, length, "BASH_ENV")) {
        cryo_mixed(scanner, "BASH_ENV", "names a file that is not read");
    } else if (is_slurms(name, length)) {
        note_slurm_variable(scanner, name, length, &value);
    }
    cryo_step_read_stored(scanner, &value);
    cryo_variables_set(&scanner->variables, name, length, value);
}

void cryo_variable_forget(struct cryo_scanner *scanner, const char *name, size_t length,
                          unsigned marks)
{
    const struct cryo_words_level level = cryo_words_open(&scanner->words);

    cryo_words_put_marks(&scanner->words, CRYO_MARK_UNKNOWN | marks);
    cryo_variable_assign(scanner, name, length, cryo_words_take(&scanner->words));
    cryo_words_close(&scanner->words, level);
}

bool cryo_variable_unset(struct cryo_scanner *scanner, const struct cryo_word *name)
{
    if (!cryo_word_is(name, "OMP_NUM_THREADS") &&
        !(is_slurms(name->text, name->length) &&
          cryo_listed(&scanner->budget, binding_variables, name->text, name->length)))
        return false;
    cryo_variables_set(&scanner->variables, name->text, name->length,
                       (struct cryo_word){.text = ""});
    return true;
}

/* Whether the name from `name` to `after` is the target of =, +=, ++ or the like. */
static bool is_assigned(const char *expression, const char *name, const char *after)
{
    if (name - expression >= 2 && name[-1] == name[-2] && (name[-1] == '+' || name[-1] == '-'))
        return true;
    after += strspn(after, " \t");
    if (after[0] == '=')
        return after[1] != '=';
    if (!after[0] || !strchr("+-*/%&|^<>", after[0]))
        return false;
    if (after[0] == '<' || after[0] == '>')
        return after[1] == after[0] && after[2] == '=';
    return after[1] == '=' || (after[1] == after[0] && (after[0] == '+' || after[0] == '-'));
}

unsigned cryo_size_in_arithmetic(struct cryo_scanner *scanner, const struct cryo_word *expression)
{
    unsigned marks = expression->marks;
    bool assigns = false;

    for (const char *at = expression->text; *at && cryo_spend(&scanner->budget, 4);) {
        const size_t length = cryo_name_length(at);

        if (length) {
            marks |= cryo_variable_read(scanner, at, length).marks;
            if (is_assigned(expression->text, at, at + length)) {
                cryo_variable_forget(scanner, at, length, 0);
                assigns = true;
            }
        }
        at += CRYO_MAX(length, 1);
    }
    if (assigns)
        cryo_size_use(scanner, marks);
    return cryo_marks_computed(marks);
}

unsigned cryo_size_named(struct cryo_scanner *scanner, const struct cryo_word *word)
{
    unsigned marks = 0;

    if (word->length <= strlen(SLURM_PREFIX) || !cryo_spend(&scanner->budget, word->length))
        return 0;
    for (const char *at = word->text;
         (at = strstr(at, SLURM_PREFIX)) && cryo_spend(&scanner->budget, CRYO_COST_STEP);) {
        const size_t length = cryo_name_length(at);

        /* A directory such as SLURM_logs is no variable. */
        if (at[length - 1] >= 'A' && at[length - 1] <= 'Z')
            marks |= cryo_variable_read(scanner, at, length).marks;
        at += length;
    }
    return marks & CRYO_SIZE_MARKS;
}

void cryo_size_pass(struct cryo_scanner *scanner, unsigned marks)
{
    cryo_size_use(scanner, marks & ~(unsigned)CRYO_MARK_CPUS);
}

void cryo_size_use(struct cryo_scanner *scanner, unsigned marks)
{
    if (scanner->is_defining)
        return;
    scanner->scan_result->reads_task_count |= (marks & CRYO_MARK_TASKS) != 0;
    if (marks & (CRYO_MARK_CPUS | CRYO_MARK_SIZE))
        cryo_mixed(scanner, scanner->size_name[0] ? scanner->size_name : "a variable",
                   "makes the script depend on the job's size");
}
