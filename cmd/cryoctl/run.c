#include "run.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int start(const char *const *argv, enum cryo_errors errors, int output, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    int failure = posix_spawn_file_actions_init(&files);

    if (failure)
        return failure;
    failure = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!failure && errors == CRYO_ERRORS_CAPTURED)
        failure = posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    if (!failure && errors == CRYO_ERRORS_HIDDEN)
        failure = posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure)
        failure = posix_spawnp(pid, argv[0], &files, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

char *cryo_capture(const char *const *argv, enum cryo_errors errors, struct cryo_error *error)
{
    int ends[2];
    pid_t pid = 0;

    if (pipe2(ends, O_CLOEXEC) != 0) {
        cryo_fail(error, "cannot run %s: out of resources", argv[0]);
        return NULL;
    }

    const int failure = start(argv, errors, ends[1], &pid);
    close(ends[1]);

    FILE *pipe = fdopen(ends[0], "r");
    char *text = NULL;
    size_t size = 0;
    int status = -1;
    const bool has_text = pipe && getdelim(&text, &size, '\0', pipe) > 0;
    if (pipe)
        fclose(pipe);
    if (!failure)
        waitpid(pid, &status, 0);
    if (has_text && (status == 0 || errors == CRYO_ERRORS_CAPTURED))
        return text;
    free(text);
    if (failure) {
        cryo_fail(error, "cannot run %s: %s", argv[0], strerror(failure));
        return NULL;
    }
    cryo_fail(error, "`%s", argv[0]);
    for (const char *const *word = argv + 1; *word; word++)
        if (**word != '-')
            cryo_append(error->text, sizeof error->text, " %s", *word);
    cryo_append(error->text, sizeof error->text, "` failed");
    return NULL;
}

char *cryo_scontrol_show(const char *what, const char *argument, struct cryo_error *error)
{
    return cryo_capture((const char *const[]){"scontrol", "--all", "--oneliner", "--", "show", what,
                                              argument, NULL},
                        CRYO_ERRORS_SHOWN, error);
}
