#include "watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "helper.h"
#include "kill_helpers.h"
#include "protocol/variables.h"
#include "watchdog_args.h"
#include "watchdog_lock.h"

enum {
    FINISH_MS = 250
};

/* Whether the batch step's watchdog sees this step. */
static bool is_covered(spank_t spank, struct cryo_step *step)
{
    const struct cryo_step_variable watched = cryo_step_getenv(spank, CRYO_ENV_WATCHED);
    const struct cryo_step_variable node = cryo_step_getenv(spank, CRYO_ENV_WATCHED_ON);
    const struct cryo_action action = step->options.on_stall;
    char own[64];
    const int id_length = snprintf(own, sizeof own, "%u:", step->job_id);

    cryo_append(own, sizeof own, "%g:%d:%x", step->options.stall_s,
                (int)action.kind + action.signal,
                (unsigned)cryo_hash(CRYO_HASH_START, step->options.log, strlen(step->options.log)));
    if (step->is_batch) {
        (void)spank_setenv(spank, CRYO_ENV_WATCHED, own, 1);
        (void)spank_setenv(spank, CRYO_ENV_WATCHED_ON, cryo_step_node(), 1);
        (void)spank_setenv(spank, CRYO_ENV_GUARDED, cryo_show_guard(cryo_step_guard(step)).text, 1);
        return false;
    }
    if (strncmp(watched.text, own, (size_t)id_length) != 0) {
        step->is_on_other_node = cryo_step_item(spank, S_JOB_NODEID, 0) != 0;
        return false;
    }
    step->is_on_other_node = node.text[0] && strcmp(node.text, cryo_step_node()) != 0;
    if (!step->is_on_other_node && strcmp(watched.text, own) != 0)
        cryo_step_tell(
            step, "this step's --cryo-stall, --cryo-on-stall and --cryo-log have no effect: one "
                  "watchdog judges the whole job, so give them to sbatch");
    return !step->is_on_other_node;
}

/* A covered step has a watchdog only for as long as a guard of its own needs one. */
static bool has_own_guard(spank_t spank, const struct cryo_step *step)
{
    const struct cryo_guard guard = cryo_step_guard(step);

    return guard.kind != CRYO_GUARD_WARN &&
           !cryo_equal(cryo_show_guard(guard).text, cryo_step_getenv(spank, CRYO_ENV_GUARDED).text);
}

void cryo_watchdog_prepare(spank_t spank, struct cryo_step *step, struct cryo_watchdog *watchdog)
{
    step->is_covered = is_covered(spank, step);
    /* An idle terminal is not a stalled job. */
    if ((step->is_covered && !has_own_guard(spank, step)) ||
        (!step->is_batch && cryo_step_getenv(spank, "SLURM_PTY_PORT").text[0]))
        return;
    if (!step->is_batch && !step->is_covered)
        snprintf(watchdog->lock_path, sizeof watchdog->lock_path, "%s/job-%u.%s.lock",
                 step->settings->state_dir, step->job_id, cryo_step_node());

    cryo_helper_path("cryo-watchdog", watchdog->program);
    watchdog->wanted = access(watchdog->program, X_OK) == 0;
    if (!watchdog->wanted) {
        const char *cause = strerror(errno);

        slurm_error("cryo: job %u is not watched: %s: %s", step->job_id, watchdog->program, cause);
        cryo_step_tell(step, "this job is not watched: %s: %s", watchdog->program, cause);
    } else {
        cryo_launch_open(&watchdog->launch);
    }
}

/* Steps that no batch step covers take turns. Without the file, each watches. */
static int open_lock(const struct cryo_step *step, struct cryo_watchdog *watchdog)
{
    if (!watchdog->lock_path[0] || !cryo_step_has_state_dir(step))
        return -1;
    watchdog->lock_reference = cryo_watchdog_lock_join(watchdog->lock_path);
    watchdog->uses_lock = watchdog->lock_reference >= 0;
    return watchdog->uses_lock ? open(watchdog->lock_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
}

void cryo_watchdog_start(spank_t spank, const struct cryo_step *step,
                         struct cryo_watchdog *watchdog)
{
    static struct cryo_watchdog_args args;
    int ends[2];

    if (!watchdog->wanted)
        return;
    watchdog->wanted = false;
    cryo_watchdog_args_fill(spank, step, &args);

    char *variable = cryo_watchdog_args_write(&args);
    if (variable && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        const struct cryo_spawn request = {
            .program = watchdog->program,
            .variable = variable,
            .kept = {ends[1], open_lock(step, watchdog), watchdog->launch.watchdog_end},
            .failure = "cryo: this job is not watched: the watchdog could not be run\n"};
        const pid_t pid = cryo_helper_spawn(spank, &request);

        watchdog->pid = CRYO_MAX(pid, 0);
        watchdog->channel = ends[0];
        close(ends[1]);
        if (request.kept[1] >= 0)
            close(request.kept[1]);
        if (!watchdog->pid)
            close(ends[0]);
    }
    if (!watchdog->pid)
        slurm_info("cryo: job %u is not watched: %s", step->job_id, strerror(errno));
    cryo_launch_close(&watchdog->launch);
    free(variable);
}

/* slurmstepd reaps any child, so the watchdog's end is seen on the channel and not by waitpid. */
static void end_process(const struct cryo_step *step, struct cryo_watchdog *watchdog)
{
    struct pollfd gone = {.fd = watchdog->channel, .events = POLLIN};
    char left[64] = "";

    shutdown(watchdog->channel, SHUT_WR);
    if (poll(&gone, 1, FINISH_MS) == 0)
        cryo_append(left, sizeof left, "the watchdog, which took over %d ms", FINISH_MS);
    else
        (void)recv(watchdog->channel, left, sizeof left - 1, MSG_DONTWAIT);
    cryo_kill_helpers(watchdog->pid);
    close(watchdog->channel);
    if (left[0]) {
        cryo_make_printable(left);
        slurm_info("cryo: job %u: abandoned at the end of the step: %s", step->job_id, left);
    }
    watchdog->pid = 0;
}

void cryo_watchdog_stop(const struct cryo_step *step, struct cryo_watchdog *watchdog)
{
    if (watchdog->pid)
        end_process(step, watchdog);
    if (watchdog->uses_lock)
        cryo_watchdog_lock_leave(watchdog->lock_reference, watchdog->lock_path);
    watchdog->uses_lock = false;
}
