/* cryo-watchdog: slurmstepd starts it as the job's user, and it samples until the step ends. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/await.h"
#include "protocol/helpers.h"
#include "question.h"
#include "watch.h"

static const double LOCK_RETRY_S = 1;
static const double FIRST_TASK_S = 3;
static const double FIRST_SAMPLE_S = 0.5;

static bool step_ends_within(double seconds)
{
    return cryo_await(CRYO_CHANNEL_FD, seconds);
}

/* False while another step's watchdog has the job. */
static bool takes_turn(void)
{
    return fcntl(CRYO_LOCK_FD, F_SETFD, FD_CLOEXEC) != 0 ||
           flock(CRYO_LOCK_FD, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static void hear_first_task(struct cryo_watchdog_args *args)
{
    char note[CRYO_LAUNCH_NOTE_SIZE + 1] = "";
    char *lines = note;

    if (fcntl(CRYO_LAUNCH_FD, F_SETFD, FD_CLOEXEC) != 0 ||
        !cryo_await(CRYO_LAUNCH_FD, FIRST_TASK_S) ||
        recv(CRYO_LAUNCH_FD, note, sizeof note - 1, MSG_DONTWAIT) <= 0 ||
        !cryo_parse_count(strsep(&lines, "\n"), &args->config.restarts)) {
        /* With no count of restarts, requeueing would have no limit. */
        if (args->config.action.kind == CRYO_ACTION_REQUEUE)
            args->config.action.kind = CRYO_ACTION_WARN;
        return;
    }

    const char *gpus = strsep(&lines, "\n");
    if (gpus && *gpus && args->gpus[0])
        cryo_copy(args->gpus, sizeof args->gpus, gpus);
    if (lines && strlen(args->messages) + strlen(lines) < sizeof args->messages)
        cryo_append(args->messages, sizeof args->messages, "%s", lines);
}

/*
 * Helpers must not keep a step's pipe open. They do keep a file open, since closing one on a dead
 * mount would hang them before they had started.
 */
static bool set_stderr_aside(void)
{
    const bool is_file = lseek(STDERR_FILENO, 0, SEEK_CUR) >= 0;

    return dup3(STDERR_FILENO, CRYO_STDERR_FD, is_file ? 0 : O_CLOEXEC) >= 0 &&
           dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
}

/* The other step's watchdog knows nothing of this step's GPUs. Returns false if the step ends. */
static bool wait_for_turn(struct cryo_watch *watch, const struct cryo_watchdog_args *args)
{
    cryo_watch_open(watch, args, CRYO_TURN_WAITING);
    cryo_watch_launch(watch);
    (void)cryo_watch_close(watch);
    memset(watch, 0, sizeof *watch);
    while (!args->only_guards && !step_ends_within(LOCK_RETRY_S))
        if (takes_turn())
            return true;
    return false;
}

/* Samples come sooner at first, so that a short job is measured too. */
static double pause_s(const struct cryo_watchdog_args *args, double elapsed_s)
{
    return CRYO_MIN(args->config.interval_s, CRYO_MAX(elapsed_s / 4, FIRST_SAMPLE_S));
}

/* Returns how many helpers are left. */
static unsigned watch_step(const struct cryo_watchdog_args *args)
{
    static struct cryo_watch watch;
    const bool is_first = !args->only_guards && takes_turn();

    if (!is_first && !wait_for_turn(&watch, args))
        return cryo_children_left(0);
    cryo_watch_open(&watch, args, is_first ? CRYO_TURN_FIRST : CRYO_TURN_LATER);

    const double started_s = cryo_now_s();
    double next_s = started_s + pause_s(args, 0);
    if (is_first)
        cryo_watch_launch(&watch);
    while (!step_ends_within(next_s - cryo_now_s())) {
        cryo_watch_round(&watch);

        const double interval_s = pause_s(args, cryo_now_s() - started_s);
        next_s = CRYO_MAX(next_s + interval_s, cryo_now_s() + interval_s / 2);
    }
    cryo_await_until_readable(-1);
    return cryo_watch_close(&watch);
}

static void tell_leftovers(unsigned helpers)
{
    for (int i = 0; i < 20 && cryo_timed_calls_running() > 0; i++)
        usleep(100);
    if (helpers == 0 && cryo_timed_calls_running() == 0)
        return;
    /* slurmstepd can move this process out of the step only while its first thread lives. */
    dprintf(CRYO_CHANNEL_FD, "%u hung helper%s and %u hung call%s", helpers, cryo_plural(helpers),
            cryo_timed_calls_running(), cryo_plural(cryo_timed_calls_running()));
    (void)poll(&(struct pollfd){.fd = CRYO_CHANNEL_FD}, 1, 1000);
}

int main(void)
{
    static struct cryo_watchdog_args args;
    const char *text = getenv(CRYO_WATCHDOG_ARGS_VARIABLE);

    cryo_question_put_if_asked();
    if (!text || !cryo_watchdog_args_read(text, &args) ||
        fcntl(CRYO_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("cryo: cryo-watchdog " CRYO_VERSION " is started by spank_cryo.so of the same "
              "version, not by hand\n",
              stderr);
        return 2;
    }
    unsetenv(CRYO_WATCHDOG_ARGS_VARIABLE);
    (void)setsid(); /* the session tells our helpers from the job's processes */
    cryo_await_until_readable(CRYO_CHANNEL_FD);
    hear_first_task(&args);
    if (set_stderr_aside())
        tell_leftovers(watch_step(&args));
    _exit(0); /* a thread may be stuck */
}
