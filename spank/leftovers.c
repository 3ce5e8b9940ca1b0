#include "leftovers.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "sample/proc.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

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

void cryo_leftovers_evict(pid_t leader)
{
    const int own = open_own_cgroup();
    const int refuge =
        own < 0 ? -1 : openat(own, "../../../system/cgroup.procs", O_WRONLY | O_CLOEXEC);
    char members[4096] = "";
    char *at = members;

    if (refuge >= 0)
        (void)cryo_file_peek(own, "cgroup.procs", members, sizeof members);
    for (pid_t pid = 0; (pid = (pid_t)strtol(at, &at, 10)) > 0;) {
        const struct cryo_shown text = cryo_show_count((uint64_t)pid);

        if ((getsid(pid) != leader && getpgid(pid) != leader) || kill(pid, SIGSTOP) != 0)
            continue;
        (void)cryo_write_all(refuge, text.text, strlen(text.text)); /* a dying thread cannot move */
        (void)kill(pid, SIGKILL);
    }
    if (refuge >= 0)
        close(refuge);
    if (own >= 0)
        close(own);
}
