/* Reads srun's options as its getopt_long will: shortened, clustered, or with a spaced value. */
#include "srun_args.h"

#include <argz.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apps/launcher.h"
#include "options/options.h"

/* The words that are still to be read. */
struct reader {
    struct cryo_command_line line;
    const char *word; /* the last that was read */
};

static const char *peek(const struct reader *reader)
{
    return argz_next(reader->line.words, reader->line.length, reader->word);
}

static const char *take(struct reader *reader)
{
    const char *next = peek(reader);

    if (next)
        reader->word = next;
    return next;
}

/* In rising order of priority. */
enum match {
    NO_MATCH,
    SHORTENED,
    WHOLE,
};

/* Looks for a long option in a list. Its -- can match only at the start of a listed name. */
static enum match find(const char *names, const char *name)
{
    if (cryo_is_word_of(names, name))
        return WHOLE;
    return strstr(names, name) ? SHORTENED : NO_MATCH;
}

static bool is_executable(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* srun looks in the working directory as well as on the PATH. */
static bool is_program(const char *word)
{
    const char *directories = getenv("PATH");

    for (const char *at = directories; at && *at; at += strcspn(at, ":"), at += *at == ':') {
        char path[PATH_MAX];

        snprintf(path, sizeof path, "%.*s/%s", (int)strcspn(at, ":"), at, word);
        if (is_executable(path))
            return true;
    }
    return is_executable(word);
}

/* Whether a long option that has no = takes `next` as its value. */
static bool takes_value(const char *name, const char *next)
{
    const enum match flag = find(cryo_srun_flags, name);
    const enum match valued = find(cryo_srun_valued, name);

    if (flag != valued)
        return valued > flag;
    for (const struct cryo_option *ours = cryo_option_table; ours->name; ours++)
        if (cryo_after(ours->name, name + 2))
            return ours->argument != NULL;
    /* It is another plugin's option, or a later Slurm's. */
    return next && next[0] != '-' && !is_program(next);
}

/* Whether name is the option `whole`, or a short form of it that is not another option's name. */
static bool is_option(const char *name, const char *whole)
{
    return cryo_equal(name, whole) ||
           (cryo_after(whole, name) && find(cryo_srun_valued, name) != WHOLE);
}

static uint32_t count_at(const char *text)
{
    return text ? (uint32_t)strtoul(text, NULL, 10) : 0;
}

/* The CPUs in a --tres-per-task, such as gres/gpu=1,cpu=4; or 0. */
static uint32_t cpus_in_tres(const char *list)
{
    for (const char *at = list; at && *at; at += strcspn(at, ","), at += *at == ',')
        if (cryo_after(at, "cpu=") || cryo_after(at, "cpu:"))
            return count_at(at + strlen("cpu="));
    return 0;
}

static void read_long_option(struct reader *reader, struct cryo_srun_args *args)
{
    const char *equals = strchrnul(reader->word, '=');
    const char *value = *equals ? equals + 1 : NULL;
    char name[64];

    snprintf(name, sizeof name, "%.*s", (int)(equals - reader->word), reader->word);
    if (!value && takes_value(name, peek(reader)))
        value = take(reader);

    if (is_option(name, "--ntasks"))
        args->tasks = count_at(value);
    if (is_option(name, "--cpus-per-task"))
        args->cpus_per_task = count_at(value);
    if (is_option(name, "--tres-per-task") && cpus_in_tres(value))
        args->cpus_per_task = cpus_in_tres(value);
    if (is_option(name, "--mem-per-cpu"))
        args->mem_per_cpu = value;
    args->has_tasks_per_node |=
        is_option(name, "--ntasks-per-node") || is_option(name, "--tasks-per-node");
    args->has_tasks_per_gpu |=
        is_option(name, "--ntasks-per-gpu") || is_option(name, "--ntasks-per-tres");
    args->has_cpus_per_gpu |= is_option(name, "--cpus-per-gpu");
    args->is_multi_prog |= is_option(name, "--multi-prog");
    args->is_exact |= is_option(name, "--exact") || is_option(name, "--exclusive");
    args->is_whole |= is_option(name, "--whole");
    args->is_quiet |= is_option(name, "--quiet");
}

/* One word may hold several, as in -luc4. The first that may take a value ends it. */
static void read_short_options(struct reader *reader, struct cryo_srun_args *args)
{
    static const char with_no_value[] = "EHOQVXZhlsuv";
    static const char with_optional_value[] = "IKk"; /* which is never the next word */
    const char *letter = reader->word + 1;

    for (; *letter && strchr(with_no_value, *letter); letter++)
        args->is_quiet |= *letter == 'Q';
    if (!*letter || strchr(with_optional_value, *letter))
        return;

    const char *value = letter[1] ? letter + 1 : take(reader);
    if (*letter == 'n')
        args->tasks = count_at(value);
    if (*letter == 'c')
        args->cpus_per_task = count_at(value);
}

struct cryo_srun_args cryo_srun_args_read(struct cryo_command_line line)
{
    struct reader reader = {line, line.words};
    struct cryo_srun_args args = {0};

    while (take(&reader) && reader.word[0] == '-' && !cryo_equal(reader.word, "--")) {
        if (reader.word[1] == '-')
            read_long_option(&reader, &args);
        else
            read_short_options(&reader, &args);
    }
    return args;
}
