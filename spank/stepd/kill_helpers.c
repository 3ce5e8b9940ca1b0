#include "kill_helpers.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "io/proc.h"
#include "util/text.h"
#include "util/units.h"

/* It is frozen, so that nothing of a user's can run there, outside the job's limits. */
#define REFUGE "../../../system/cryo-abandoned"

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

static bool put(int directory, const char *name, const char *text)
{
    const int fd = openat(directory, name, O_WRONLY | O_CLOEXEC);
    const bool is_written = fd >= 0 && cryo_write_all(fd, text, strlen(text)) == 0;

    if (fd >= 0)
        close(fd);
    return is_written;
}

/* It is moved before it is killed, since a dying thread cannot be. */
static void evict(int own, pid_t pid)
{
    (void)mkdirat(own, REFUGE, 0755);
    if (put(own, REFUGE "/cgroup.freeze", "1"))
        (void)put(own, REFUGE "/cgroup.procs", cryo_show_count((uint64_t)pid).text);
    (void)kill(pid, SIGKILL);
    (void)put(own, REFUGE "/cgroup.kill", "1");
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
            evict(own, pid);
    close(own);
}
