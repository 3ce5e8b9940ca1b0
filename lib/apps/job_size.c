/* Which of Slurm's variables give the job's size, and which uses of them are understood. */
#include "apps/job_size.h"

#include "apps/step_line.h"

#define SLURM_PREFIX "SLURM_"

/* A SLURM_ variable that is not listed here is assumed to give the job's size. */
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
        if (cryo_word_in(&scanner->budget, slurm_variables[i].names, name, length)) {
            value = slurm_variables[i].value;
            break;
        }
    return cryo_word_of(value, strlen(value));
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

static struct cryo_word script_value(struct cryo_scanner *scanner, const char *name, size_t length)
{
    static const char conda[] = CRYO_TEXT_UNKNOWN "/bin/conda";
    const struct cryo_variable *variable = cryo_variables_get(&scanner->variables, name, length);

    if (variable && variable->value.text)
        return variable->value;
    /* conda and mamba set these when they set up a shell. */
    if (is_named(name, length, "CONDA_EXE") || is_named(name, length, "MAMBA_EXE"))
        return cryo_word_of(conda, strlen(conda));
    return (struct cryo_word){0};
}

struct cryo_word cryo_variable_read(struct cryo_scanner *scanner, const char *name, size_t length)
{
    const struct cryo_word value = is_slurms(name, length) ? slurm_value(scanner, name, length)
                                                           : script_value(scanner, name, length);

    scanner->scan_result->reads_cpu_count |= (value.marks & CRYO_MARK_CPUS) != 0;
    if (value.marks & (CRYO_MARK_CPUS | CRYO_MARK_SIZE))
        cryo_size_set_source(scanner, name, length);
    return value;
}

void cryo_size_note_threads(struct cryo_scanner *scanner, const char *name, const char *value)
{
    const size_t length = strlen(value);
    const unsigned marks = cryo_word_of(value, length).marks;

    cryo_spend(&scanner->budget, CRYO_COST_STEP + 2 * length);
    cryo_raise_to_literal(&scanner->scan_result->threads, value);
    if (marks & CRYO_MARK_UNKNOWN)
        cryo_mixed(scanner, name, "is given a thread count that is known only when the job runs");
}

/* The patterns are variables that Slurm or a module may have exported. */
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
    if (cryo_word_in(&scanner->budget, binding_variables, name, length) && !value->marks &&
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
        cryo_note_srun_cpus(scanner, &value);
    } else if (is_named(name, length, "BASH_ENV")) {
        cryo_mixed(scanner, "BASH_ENV", "names a file that is not read");
    } else if (is_slurms(name, length)) {
        note_slurm_variable(scanner, name, length, &value);
    }
    cryo_note_stored_command(scanner, &value);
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
        !cryo_word_in(&scanner->budget, binding_variables, name->text, name->length))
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

unsigned cryo_size_named(struct cryo_scanner *scanner, struct cryo_argv args)
{
    unsigned marks = 0;

    for (size_t i = 0; i < args.count; i++) {
        const char *at = args.words[i].text;

        if (args.words[i].length <= strlen(SLURM_PREFIX) ||
            !cryo_spend(&scanner->budget, args.words[i].length))
            continue;
        while ((at = strstr(at, SLURM_PREFIX)) && cryo_spend(&scanner->budget, CRYO_COST_STEP)) {
            const size_t length = cryo_name_length(at);

            /* A directory such as SLURM_logs is not a variable. */
            if (at[length - 1] >= 'A' && at[length - 1] <= 'Z')
                marks |= cryo_variable_read(scanner, at, length).marks;
            at += length;
        }
    }
    return marks & CRYO_SIZE_MARKS;
}

/* Whether word i is in list. Beyond either end of the test, the word is taken to be "]". */
static bool is_among(struct cryo_budget *budget, struct cryo_argv test, size_t i, const char *list)
{
    return i < test.count ? cryo_word_in(budget, list, test.words[i].text, test.words[i].length)
                          : cryo_word_in(budget, list, "]", 1);
}

/* Whether the test only asks if word i is set: -n "$A", "$A" alone, or "$A" != "". */
static bool asks_if_set(struct cryo_budget *budget, struct cryo_argv test, size_t i)
{
    static const char separators[] = "] ! -a -o & | ( )";

    cryo_spend(budget, 2 * (size_t)CRYO_COST_COMMAND);
    if (is_among(budget, test, i - 1, "-n -z -v"))
        return true;
    if (is_among(budget, test, i + 1, "= == !="))
        return i + 2 < test.count && test.words[i + 2].length == 0;
    return is_among(budget, test, i - 1, separators) && is_among(budget, test, i + 1, separators);
}

void cryo_size_in_test(struct cryo_scanner *scanner, struct cryo_argv test, bool reads_names)
{
    for (size_t i = 0; i < test.count && cryo_spend(&scanner->budget, 2); i++) {
        const struct cryo_word *word = &test.words[i];
        unsigned marks = word->marks;

        if (!reads_names)
            marks |= cryo_size_named(scanner, (struct cryo_argv){word, 1});
        else if (word->length && cryo_name_length(word->text) == word->length)
            marks |= cryo_variable_read(scanner, word->text, word->length).marks;
        if (marks & CRYO_MARK_CPUS && asks_if_set(&scanner->budget, test, i))
            cryo_size_pass(scanner, marks);
        else
            cryo_size_use(scanner, marks);
    }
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
