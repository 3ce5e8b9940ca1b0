/* Fork and exec. slurmstepd has threads, so all that lies between the two is async-signal-safe. */
#include "io/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/file.h"

/* Each is first copied out of the way, since its number may be one that another is to take. */
static bool arrange_descriptors(const struct cryo_spawn *request)
{
    int copies[CRYO_MAX_SPAWN_FDS];

    for (int i = 0; i < request->fd_count; i++) {
        const bool is_null = request->fds[i] == CRYO_FD_DEV_NULL;
        const int fd = is_null ? open("/dev/null", O_RDWR | O_CLOEXEC) : request->fds[i];

        copies[i] = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, CRYO_MAX_SPAWN_FDS);
        if (is_null && copies[i] < 0)
            return false;
    }
    for (int i = 0; i < request->fd_count; i++)
        if (copies[i] < 0 || dup2(copies[i], i) < 0)
            close(i);
    return true;
}

static void close_from(int first, int limit)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (int fd = first; fd < limit; fd++)
        close(fd);
}

static bool drop_privileges(const struct cryo_credentials *user)
{
    /* slurmstepd is shielded from the OOM killer, and a user's process must not inherit that. */
    (void)cryo_file_put(AT_FDCWD, "/proc/self/oom_score_adj", "0");
    if (geteuid() != 0) /* a slurmd that is not root runs only its own user's jobs */
        return getuid() == user->uid;
    return setgroups((size_t)user->group_count, user->groups) == 0 &&
           setresgid(user->gid, user->gid, user->gid) == 0 &&
           setresuid(user->uid, user->uid, user->uid) == 0;
}

/* Returns only if it fails. glibc's execvp allocates nothing. */
static void exec_child(const struct cryo_spawn *request, const sigset_t *mask, pid_t parent,
                       int fd_limit)
{
    if (!arrange_descriptors(request))
        return;
    if (request->user) {
        close_from(request->fd_count, fd_limit);
        if (!drop_privileges(request->user) || chdir("/") != 0)
            return;
    }
    if (request->dies_with_caller &&
        (setpgid(0, 0) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent))
        return;
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (request->env)
        execve(request->program, (char *const *)request->argv, (char *const *)request->env);
    else
        execvp(request->program, (char *const *)request->argv);
}

/* strerror and printf are not async-signal-safe. */
_Noreturn static void exit_child(const char *failure, int error)
{
    char number[] = ": error 000\n";
    const char *cause = error == ENOENT   ? ": No such file or directory\n"
                        : error == EACCES ? ": Permission denied\n"
                                          : number;

    for (int rest = error, at = (int)strlen(number) - 2; rest > 0; rest /= 10)
        number[at--] = (char)('0' + rest % 10);
    if (failure && cryo_write_all(STDERR_FILENO, failure, strlen(failure)) == 0)
        (void)cryo_write_all(STDERR_FILENO, cause, strlen(cause));
    _exit(error == ENOENT ? CRYO_EXIT_NOT_FOUND : CRYO_EXIT_CANNOT_RUN);
}

pid_t cryo_spawn(const struct cryo_spawn *request)
{
    const int fd_limit = (int)CRYO_MIN(sysconf(_SC_OPEN_MAX), 1 << 20);
    const pid_t parent = getpid();
    sigset_t masks[3];

    sigemptyset(&masks[CRYO_MASK_EMPTY]);
    sigfillset(&masks[CRYO_MASK_FULL]);
    pthread_sigmask(SIG_SETMASK, &masks[CRYO_MASK_FULL], &masks[CRYO_MASK_INHERITED]);

    const pid_t pid = fork();
    if (pid == 0) {
        exec_child(request, &masks[request->mask], parent, fd_limit);
        exit_child(request->failure, errno);
    }
    pthread_sigmask(SIG_SETMASK, &masks[CRYO_MASK_INHERITED], NULL);
    return pid;
}
