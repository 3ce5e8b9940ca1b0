/* The socket on which tasks report to the watchdog, and wait for its check of their GPUs. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/await.h"
#include "protocol/helpers.h"
#include "stepd.h"

/* The watchdog keeps its own deadlines. This is for one that has itself been stopped. */
static const double SLACK_S = 5;

enum {
    TASKS_END,
    WATCHDOG_END,
};

static int ends[2] = {-1, -1};

int cryo_launch_open(void)
{
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        ends[TASKS_END] = ends[WATCHDOG_END] = -1; /* Linux may have filled them in */
    return ends[WATCHDOG_END];
}

void cryo_launch_close(void)
{
    if (ends[TASKS_END] < 0)
        return;
    close(ends[TASKS_END]);
    close(ends[WATCHDOG_END]);
    ends[TASKS_END] = -1;
}

/* Slurm tells a batch step how often its job was restarted only in the task's own variables. */
void cryo_launch_send(spank_t spank, const struct cryo_gpu_list *gpus, const char *lines)
{
    char note[CRYO_LAUNCH_NOTE_SIZE] = "";
    uint32_t restarts = 0;

    (void)cryo_parse_count(cryo_job_getenv(spank, "SLURM_RESTART_COUNT"), &restarts);
    cryo_append(note, sizeof note, "%u\n%s\n%s", restarts, gpus->text, lines);
    if (ends[TASKS_END] >= 0)
        (void)send(ends[TASKS_END], note, strlen(note), MSG_NOSIGNAL | MSG_DONTWAIT);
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

bool cryo_launch_wait(const struct cryo_step *step)
{
    const struct cryo_guard guard = step->rules.gpu_busy;
    char refusal = 0;

    if (ends[TASKS_END] < 0 || guard.kind == CRYO_GUARD_WARN)
        return true;
    close(ends[WATCHDOG_END]);
    allow_cancelling();

    const double wait_s = guard.kind != CRYO_GUARD_WAIT ? 0
                          : guard.wait_s > 0            ? guard.wait_s
                                                        : INT32_MAX;
    return !cryo_await(ends[TASKS_END], wait_s + step->settings->gpu_deadline_s + SLACK_S) ||
           recv(ends[TASKS_END], &refusal, 1, MSG_PEEK | MSG_DONTWAIT) != 1;
}
