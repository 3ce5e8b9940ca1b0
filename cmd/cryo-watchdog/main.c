/* cryo-watchdog: slurmstepd starts it as the job's user, and it watches until the step ends. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ask_filter.h"
#include "io/await.h"
#include "protocol/helpers.h"
#include "watch.h"
#include "writer.h"

static const double LAUNCH_NOTE_DEADLINE_S = 3;

static void read_launch_note(struct cryo_watchdog_args *args)
{
    char note[CRYO_LAUNCH_NOTE_SIZE + 1] = "";
    char *lines = note;

    if (fcntl(CRYO_LAUNCH_FD, F_SETFD, FD_CLOEXEC) != 0 ||
        !cryo_await(CRYO_LAUNCH_FD, LAUNCH_NOTE_DEADLINE_S) ||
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
 * Moves the job's stderr to CRYO_STDERR_FD. Helpers must not inherit it if it is a pipe, or they
 * would keep the step open. They do inherit a file, because closing one on a dead mount would hang
 * them before they had started.
 */
static bool move_stderr(void)
{
    const bool is_file = lseek(STDERR_FILENO, 0, SEEK_CUR) >= 0;

    return dup3(STDERR_FILENO, CRYO_STDERR_FD, is_file ? 0 : O_CLOEXEC) >= 0 &&
           dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
}

static void report_hung_helpers(unsigned helpers)
{
    for (int i = 0; i < 20 && cryo_timed_calls_running() > 0; i++)
        usleep(100);
    if (helpers == 0 && cryo_timed_calls_running() == 0)
        return;
    /* slurmstepd can move this process out of the step only while its main thread lives. */
    dprintf(CRYO_CHANNEL_FD, "%u hung helper%s and %u hung call%s", helpers, cryo_plural(helpers),
            cryo_timed_calls_running(), cryo_plural(cryo_timed_calls_running()));
    (void)poll(&(struct pollfd){.fd = CRYO_CHANNEL_FD}, 1, 1000);
}

int main(void)
{
    static struct cryo_watchdog_args args;
    const char *text = getenv(CRYO_WATCHDOG_ARGS_VARIABLE);

    cryo_ask_filter_if_requested();
    if (!text || !cryo_watchdog_args_read(text, &args) ||
        fcntl(CRYO_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fputs("cryo: cryo-watchdog " CRYO_VERSION " is started by spank_cryo.so of the same "
              "version, not by hand\n",
              stderr);
        return 2;
    }
    unsetenv(CRYO_WATCHDOG_ARGS_VARIABLE);
    (void)setsid(); /* our helpers are recognised by their session */
    cryo_await_until_readable(CRYO_CHANNEL_FD);
    read_launch_note(&args);
    if (move_stderr())
        report_hung_helpers(cryo_watch_step(&args));
    _exit(0); /* a thread may be stuck */
}
