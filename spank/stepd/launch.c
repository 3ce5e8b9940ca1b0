#include "launch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/await.h"
#include "protocol/helpers.h"
#include "protocol/watchdog_args.h"

/* The watchdog keeps its own deadlines. This is for one that has itself been stopped. */
static const double SLACK_S = 5;

void cryo_launch_open(struct cryo_launch *launch)
{
    int ends[2] = {-1, -1};

    launch->is_open = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0;
    launch->tasks_end = ends[0];
    launch->watchdog_end = ends[1];
}

void cryo_launch_close(struct cryo_launch *launch)
{
    if (!launch->is_open)
        return;
    close(launch->tasks_end);
    close(launch->watchdog_end);
    launch->is_open = false;
}

/* Slurm tells a batch step how often its job was restarted only in the task's own variables. */
void cryo_launch_send(spank_t spank, const struct cryo_launch *launch,
                      const struct cryo_gpu_list *gpus, const char *lines)
{
    char note[CRYO_LAUNCH_NOTE_SIZE] = "";
    uint32_t restarts = 0;

    (void)cryo_parse_count(cryo_step_getenv(spank, "SLURM_RESTART_COUNT").text, &restarts);
    cryo_append(note, sizeof note, "%s\n%s\n%s", cryo_show_count(restarts).text, gpus->text, lines);
    if (launch->is_open)
        (void)send(launch->tasks_end, note, strlen(note), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* The task still has slurmstepd's mask, handlers and name, each of which hides it from scancel. */
static void allow_cancelling(void)
{
    static const int endings[] = {SIGTERM, SIGINT};
    sigset_t signals;

    (void)prctl(PR_SET_NAME, CRYO_WAITING_TASK);
    sigemptyset(&signals);
    for (size_t i = 0; i < CRYO_COUNT(endings); i++) {
        (void)signal(endings[i], SIG_DFL);
        sigaddset(&signals, endings[i]);
    }
    (void)sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

bool cryo_launch_wait(struct cryo_launch *launch, const struct cryo_step *step)
{
    const struct cryo_guard guard = cryo_step_guard(step);
    char refusal = 0;

    if (!launch->is_open || guard.kind == CRYO_GUARD_WARN)
        return true;
    close(launch->watchdog_end);
    allow_cancelling();

    const double wait_s = guard.kind != CRYO_GUARD_WAIT ? 0
                          : guard.wait_s > 0            ? guard.wait_s
                                                        : INT32_MAX;
    return !cryo_await(launch->tasks_end, wait_s + step->settings->gpu_deadline_s + SLACK_S) ||
           recv(launch->tasks_end, &refusal, 1, MSG_PEEK | MSG_DONTWAIT) != 1;
}
