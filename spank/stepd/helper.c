#include "helper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../install_path.h"
#include "io/file.h"
#include "step.h"

enum {
    FIRST_KEPT = 3,
    FIRST_UNUSED = 6,
};

struct user {
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    int group_count;
};

void cryo_helper_path(const char *name, char path[PATH_MAX])
{
    cryo_path_from_plugin(CRYO_LIBEXEC_FROM_PLUGIN "/", path);
    if (path[0])
        cryo_append(path, PATH_MAX, "%s", name);
}

/* slurmstepd has threads, so everything between fork and exec must be async-signal-safe. */

static void close_from(int first, int limit)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (int fd = first; fd < limit; fd++)
        close(fd);
}

static bool arrange_descriptors(const struct cryo_spawn *request, int limit)
{
    int moved[CRYO_COUNT(request->kept)];

    for (size_t i = 0; i < CRYO_COUNT(moved); i++)
        moved[i] = request->kept[i] < 0 ? -1 : fcntl(request->kept[i], F_DUPFD, FIRST_UNUSED);

    const int null = open("/dev/null", O_RDWR);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
        return false;
    for (size_t i = 0; i < CRYO_COUNT(moved); i++)
        if (moved[i] < 0 || dup2(moved[i], FIRST_KEPT + (int)i) < 0)
            close(FIRST_KEPT + (int)i);
    close_from(FIRST_UNUSED, limit);
    return true;
}

/* slurmstepd is shielded from the OOM killer, and a user's process must not inherit that. */
static void drop_oom_shield(void)
{
    const int fd = open("/proc/self/oom_score_adj", O_WRONLY);

    if (fd >= 0) {
        (void)cryo_write_all(fd, "0", 1);
        close(fd);
    }
}

static bool become(const struct user *user)
{
    if (geteuid() != 0) /* a slurmd that is not root runs only its own user's jobs */
        return getuid() == user->uid;
    return setgroups((size_t)user->group_count, user->groups) == 0 &&
           setresgid(user->gid, user->gid, user->gid) == 0 &&
           setresuid(user->uid, user->uid, user->uid) == 0;
}

static pid_t spawn(const struct cryo_spawn *request, const struct user *user,
                   const char *const *env)
{
    const char *const argv[] = {cryo_basename(request->program), NULL};
    const int limit = (int)CRYO_MIN(sysconf(_SC_OPEN_MAX), 1 << 20);
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t pid = fork();
    if (pid == 0) {
        drop_oom_shield();
        if (arrange_descriptors(request, limit) && become(user) && chdir("/") == 0)
            execve(request->program, (char *const *)argv, (char *const *)env);
        (void)cryo_write_all(STDERR_FILENO, request->failure, strlen(request->failure));
        _exit(127);
    }

    const int failure = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return pid;
}

pid_t cryo_helper_spawn(spank_t spank, const struct cryo_spawn *request)
{
    const char *slurm_conf = cryo_step_slurm_conf();
    const char *libraries = getenv("LD_LIBRARY_PATH"); /* slurmd's own, which may lead to NVML */
    char conf[PATH_MAX] = "SLURM_CONF=";
    char search[PATH_MAX] = "LD_LIBRARY_PATH=";
    const char *env[5] = {request->variable,
                          "PATH=" CRYO_SLURM_BINDIR ":/usr/local/bin:/usr/bin:/bin"};
    size_t count = 2;
    struct user user = {0};

    cryo_append(conf, sizeof conf, "%s", slurm_conf ? slurm_conf : "");
    cryo_append(search, sizeof search, "%s", libraries ? libraries : "");
    if (slurm_conf)
        env[count++] = conf;
    if (libraries)
        env[count] = search;
    if (spank_get_item(spank, S_JOB_UID, &user.uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &user.gid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &user.groups, &user.group_count) !=
            ESPANK_SUCCESS)
        return -1;
    return spawn(request, &user, env);
}

pid_t cryo_helper_spawn_as(uid_t uid, gid_t gid, const struct cryo_spawn *request)
{
    return spawn(request, &(struct user){.uid = uid, .gid = gid},
                 (const char *const[]){request->variable, NULL});
}
