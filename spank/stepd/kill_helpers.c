/*
 * Under cgroup v2, Slurm waits for every process beside slurmstepd, and drains the node if one
 * cannot die. So a helper is moved to a cgroup outside the job before it is killed.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "io/proc.h"
#include "stepd.h"

/* It is frozen, so that nothing of a user's can run there, outside the job's limits. */
#define ABANDONED "../../../system/cryo-abandoned"

/* Ours is SCOPE/JOB/step_N/slurm. */
static int open_own_cgroup(void)
{
    char lines[4096] = "\n";
    char path[PATH_MAX] = "/sys/fs/cgroup";

    (void)cryo_proc_peek(getpid(), 0, "cgroup", lines + 1, sizeof lines - 1);
    const char *line = strstr(lines, "\n0::");
    if (!line)
        return -1;
    line += strlen("\n0::");
    cryo_append(path, sizeof path, "%.*s", (int)strcspn(line, "\n"), line);
    return strstr(path, "/step_") && cryo_equal(cryo_basename(path), "slurm")
               ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
               : -1;
}

/* It is moved before it is killed, since a dying thread cannot be. */
static void move_and_kill(int own, pid_t pid)
{
    (void)mkdirat(own, ABANDONED, 0755);
    if (cryo_file_put(own, ABANDONED "/cgroup.freeze", "1"))
        (void)cryo_file_put(own, ABANDONED "/cgroup.procs", cryo_show_count((uint64_t)pid).text);
    (void)kill(pid, SIGKILL);
    (void)cryo_file_put(own, ABANDONED "/cgroup.kill", "1");
}

void cryo_kill_helpers(pid_t leader)
{
    const int own = open_own_cgroup();
    char members[4096] = "";
    char *at = members;

    if (own < 0)
        return;
    (void)cryo_file_peek(own, "cgroup.procs", members, sizeof members);
    for (pid_t pid = 0; (pid = (pid_t)strtol(at, &at, 10)) > 0;)
        if ((getsid(pid) == leader || getpgid(pid) == leader) && !cryo_process_is_leaving(pid))
            move_and_kill(own, pid);
    close(own);
}
