/* Finds a process's user, and its Slurm job from its cgroup or its ancestors. */
#include "owner.h"

#include <pwd.h>

#include "io/proc.h"
#include "util/text.h"
#include "util/units.h"

static const double LOOKUP_DEADLINE_S = 0.5;

enum {
    MAX_ANCESTORS = 64
};

struct user {
    uid_t uid;
    char name[CRYO_NAME_SIZE];
};

static void look_up(void *argument)
{
    struct user *user = argument;
    struct passwd entry;
    struct passwd *found = NULL;
    char buffer[4096];

    if (getpwuid_r(user->uid, &entry, buffer, sizeof buffer, &found) == 0 && found)
        cryo_copy(user->name, sizeof user->name, found->pw_name);
}

static uint32_t job_of(pid_t pid)
{
    struct cryo_stat stat;
    char lines[4096];
    uint32_t job_id = cryo_proc_peek(pid, 0, "cgroup", lines, sizeof lines) > 0
                          ? (uint32_t)cryo_number_after(lines, "/job_")
                          : 0;

    for (int i = 0; !job_id && i < MAX_ANCESTORS && pid > 1 && cryo_proc_stat(pid, 0, &stat); i++) {
        pid = stat.parent;
        job_id = cryo_proc_stepd_job(pid);
    }
    return job_id;
}

struct cryo_owner cryo_owner_of(pid_t pid, struct cryo_timed_call *timed_call)
{
    const uint32_t job_id = job_of(pid);
    struct cryo_owner owner = {""};
    struct cryo_stat stat;
    struct user user;
    char status[1024];

    cryo_append(owner.text, sizeof owner.text, "process %d", pid);
    if (!cryo_proc_stat(pid, 0, &stat) ||
        cryo_proc_peek(pid, 0, "status", status, sizeof status) <= 0)
        return owner;
    user.uid = (uid_t)cryo_number_after(status, "\nUid:");
    cryo_copy(user.name, sizeof user.name, cryo_show_count(user.uid).text);
    (void)cryo_timed_call_run(timed_call, look_up, &user, sizeof user, LOOKUP_DEADLINE_S);
    cryo_append(owner.text, sizeof owner.text, " (%s, user %s%s%s)", stat.name, user.name,
                job_id ? ", job " : "", job_id ? cryo_show_count(job_id).text : "");
    cryo_make_printable(owner.text);
    return owner;
}
