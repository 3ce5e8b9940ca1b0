/* Finds the application's control directory, and creates the failure marker in it. */
#include "exit_marker.h"

#include <fcntl.h>
#include <unistd.h>

struct search {
    char flag[CRYO_NAME_SIZE];
    pid_t pid;
    bool is_found;
    char directory[PATH_MAX];
};

/* A timed call, because a dead mount can lock the memory that holds a command line. */
static void search_process(void *argument)
{
    struct search *search = argument;
    char given[PATH_MAX];

    search->is_found =
        cryo_proc_argument(search->pid, search->flag, given, sizeof given) &&
        (given[0] == '/' || cryo_proc_link(search->pid, "cwd", search->directory, PATH_MAX));
    if (search->is_found)
        cryo_append(search->directory, PATH_MAX, "/%s/", given);
}

void cryo_exit_marker_find(struct cryo_exit_marker *marker, const struct cryo_sampler *sampler)
{
    const struct cryo_watchdog_args *args = sampler->args;

    if (!args->control_flag[0] || !args->failure_marker[0])
        return;
    CRYO_EACH_ACTIVE (process, &sampler->processes) {
        struct search search = {.pid = process->pid};

        cryo_copy(search.flag, sizeof search.flag, args->control_flag);
        if (!cryo_timed_call_run(&marker->timed_call, search_process, &search, sizeof search,
                                 0.5) ||
            !search.is_found)
            continue;
        marker->failure[0] = marker->success[0] = '\0';
        cryo_append(marker->failure, PATH_MAX, "%s%s", search.directory, args->failure_marker);
        if (args->success_marker[0])
            cryo_append(marker->success, PATH_MAX, "%s%s", search.directory, args->success_marker);
        if (!cryo_process_is_launcher(
                process)) /* a launcher's ranks may run in another directory */
            return;
    }
}

static void create(void *argument)
{
    const struct cryo_exit_marker *marker = argument;
    const int fd = access(marker->success, F_OK) == 0
                       ? -1
                       : open(marker->failure, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd >= 0)
        close(fd);
}

void cryo_exit_marker_create(struct cryo_exit_marker *marker, double deadline_s)
{
    struct cryo_exit_marker copy = *marker;

    if (marker->failure[0] &&
        cryo_timed_call_run(&marker->timed_call, create, &copy, sizeof copy, deadline_s))
        marker->failure[0] = '\0';
}
