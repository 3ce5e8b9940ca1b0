#include "signals.h"

#include <signal.h>

#include "apps/launcher.h"
#include "util/text.h"

static bool is_shell(const struct cryo_process *process)
{
    char path[PATH_MAX];

    (void)cryo_proc_link(process->pid, "exe", path, sizeof path);
    return cryo_is_shell_program(cryo_basename(path));
}

static bool handles(const struct cryo_process *process, int signal)
{
    return process->stat.caught_signals >> (signal - 1) & 1;
}

static bool is_still_there(const struct cryo_process *process)
{
    struct cryo_stat now;

    return cryo_proc_stat(process->pid, 0, &now) && now.started == process->stat.started;
}

/* A program that saves its work on the signal must not lose its `tee`, or its children, to it. */
unsigned cryo_signal_job(const struct cryo_processes *processes, int signal)
{
    bool has_handler = false;
    unsigned sent = 0;

    CRYO_EACH_ACTIVE (process, processes)
        has_handler |=
            handles(process, signal) && !cryo_process_is_launcher(process) && !is_shell(process);
    CRYO_EACH_ACTIVE (process, processes)
        if (!cryo_process_is_launcher(process) &&
            (handles(process, signal) || (!has_handler && !is_shell(process))) &&
            is_still_there(process))
            sent += kill(process->pid, signal) == 0;
    return sent;
}
