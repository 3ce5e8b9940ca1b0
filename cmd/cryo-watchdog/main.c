/* cryo-watchdog: slurmstepd starts it as the job's user, and it samples until the step ends. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/await.h"
#include "watch.h"

static const double LOCK_RETRY_S = 1;

static bool step_ends_within(double seconds)
{
    return cryo_await(CRYO_CHANNEL_FD, seconds);
}

/* Returns false if the step ends while another step's watchdog has the job. */
static bool take_turn(void)
{
    if (fcntl(CRYO_LOCK_FD, F_SETFD, FD_CLOEXEC) != 0)
        return true;
    while (flock(CRYO_LOCK_FD, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        if (step_ends_within(LOCK_RETRY_S))
            return false;
    return true;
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

static void watch_step(const struct cryo_brief *brief)
{
    static struct cryo_watch watch;
    const double interval_s = brief->terms.interval_s;
    double next_s = cryo_now_s() + interval_s;

    cryo_await_until_readable(CRYO_CHANNEL_FD);
    cryo_watch_open(&watch, brief);
    while (!step_ends_within(next_s - cryo_now_s())) {
        cryo_watch_round(&watch);
        next_s = CRYO_MAX(next_s + interval_s, cryo_now_s() + interval_s / 2);
    }
    cryo_await_until_readable(-1);

    const unsigned helpers = cryo_watch_close(&watch);
    for (int i = 0; i < 20 && cryo_errands_running() > 0; i++)
        usleep(100);
    if (helpers == 0 && cryo_errands_running() == 0)
        return;
    /* slurmstepd can move this process out of the step only while its first thread lives. */
    dprintf(CRYO_CHANNEL_FD, "%u hung helper%s and %u hung call%s", helpers, cryo_plural(helpers),
            cryo_errands_running(), cryo_plural(cryo_errands_running()));
    (void)poll(&(struct pollfd){.fd = CRYO_CHANNEL_FD}, 1, 1000);
}

int main(void)
{
    static struct cryo_brief brief;
    const char *text = getenv(CRYO_BRIEF_VARIABLE);

    if (!text || !cryo_brief_read(text, &brief) ||
        fcntl(CRYO_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("cryo: cryo-watchdog " CRYO_VERSION " is started by spank_cryo.so of the same "
              "version, not by hand\n",
              stderr);
        return 2;
    }
    unsetenv(CRYO_BRIEF_VARIABLE);
    (void)setsid(); /* the session tells our helpers from the job's processes */
    if (take_turn() && set_stderr_aside())
        watch_step(&brief);
    _exit(0); /* a thread may be stuck */
}
