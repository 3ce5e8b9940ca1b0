/* Harmless commands: those that start no other program and do not depend on the job's size. */
#ifndef CRYO_APPS_HARMLESS_H
#define CRYO_APPS_HARMLESS_H

#include "apps/words.h"

/* What the scanner must track when the command runs. */
enum cryo_harmless_kind {
    CRYO_HARMLESS_PLAIN,    /* nothing */
    CRYO_HARMLESS_SITE,     /* from the settings; it counts in any directory, and when sourced */
    CRYO_HARMLESS_PRINT,    /* prints its arguments */
    CRYO_HARMLESS_COPY,     /* prints its input or its files */
    CRYO_HARMLESS_TEE,      /* prints its input, to its files too */
    CRYO_HARMLESS_FILTER,   /* prints something computed from its input or its files */
    CRYO_HARMLESS_TRANSFER, /* gives files another name or place */
    CRYO_HARMLESS_TEST,
    CRYO_HARMLESS_JOB_FACTS, /* prints the job's size, among other things */
    CRYO_HARMLESS_CPU_COUNT,
    CRYO_HARMLESS_PRINTENV,
    CRYO_HARMLESS_WHICH, /* prints the path of a command */
    CRYO_HARMLESS_HOOK,  /* prints shell text that only sets up an environment */

    /* The rest change the shell itself. */
    CRYO_HARMLESS_MODULE, /* may set any variable */
    CRYO_HARMLESS_PRINTF,
    CRYO_HARMLESS_DECLARE,
    CRYO_HARMLESS_SET,
    CRYO_HARMLESS_SETENV,
    CRYO_HARMLESS_READ, /* the variables that it names become unknown */
    CRYO_HARMLESS_UNSET,
    CRYO_HARMLESS_LET,
    CRYO_HARMLESS_SHIFT,
    CRYO_HARMLESS_SOURCE,
    CRYO_HARMLESS_EVAL,
    CRYO_HARMLESS_TRAP,
    CRYO_HARMLESS_WAIT,
    CRYO_HARMLESS_RETURN,
};

struct cryo_harmless {
    const char *names; /* separated by spaces */
    enum cryo_harmless_kind kind;
    const char *subcommands; /* separated by |, or NULL for any */
    const char *unless;      /* options with which it is not harmless, separated by spaces */
    bool (*is_harmless)(struct cryo_budget *budget, struct cryo_argv arguments);
};

/* Ends with an entry whose names is NULL. */
extern const struct cryo_harmless cryo_harmless_commands[];

/* Whether path is a bare name or in a bin directory. ./date is the user's own program. */
bool cryo_is_installed_path(const struct cryo_word *path);

/* Whether the command is harmless when it is run by this path, with these arguments. */
bool cryo_harmless_allows(const struct cryo_harmless *harmless, struct cryo_budget *budget,
                          struct cryo_argv command);

/* Whether a file is well known to do nothing but set up an environment. */
bool cryo_is_environment_file(struct cryo_budget *budget, const struct cryo_word *path);

#endif
