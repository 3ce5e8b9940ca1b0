#include "action.h"

#include "io/await.h"
#include "signals.h"

static const double COMMAND_DEADLINE_S = 60;
static const double MAX_RETRY_S = 300;

static void note_failure(struct cryo_actor *actor, const char *cause)
{
    if (!actor->has_said_failure)
        cryo_job_log_say(actor->job_log, "could not %s this job: %s; trying again while it lasts",
                         cryo_show_action(actor->action).text, cause);
    actor->has_said_failure = true;
    actor->retry_s = cryo_now_s() + CRYO_MIN(actor->sampler->args->config.window_s, MAX_RETRY_S);
}

static void run_command(struct cryo_actor *actor)
{
    const char *target = actor->sampler->args->config.target;
    const char *const cancel[] = {"scancel", target, NULL};
    const char *const requeue[] = {"scontrol", "requeue", target, NULL};
    struct cryo_error error;

    actor->retry_s = 0;
    if (cryo_child_start(&actor->command,
                         actor->action.kind == CRYO_ACTION_CANCEL ? cancel : requeue, "", true,
                         &error) != 0)
        note_failure(actor, error.text);
}

void cryo_actor_begin(struct cryo_actor *actor, struct cryo_action action)
{
    actor->action = action;
    if (action.kind != CRYO_ACTION_REQUEUE)
        cryo_exit_marker_find(&actor->marker, actor->sampler);
    if (action.kind != CRYO_ACTION_SIGNAL)
        run_command(actor);
    else if (cryo_signal_job(&actor->sampler->processes, action.signal) == 0)
        cryo_job_log_say(actor->job_log, "no program was there to take SIG%s",
                         cryo_show_signal(action.signal).text);
}

void cryo_actor_tend(struct cryo_actor *actor, bool is_still_due)
{
    struct cryo_error error = {"it gave no reason"};
    int status = 0;

    if (!actor->command.pid) {
        if (is_still_due && actor->retry_s != 0 && cryo_now_s() >= actor->retry_s)
            run_command(actor);
    } else if (cryo_child_ends(&actor->command, 0, &status, &error)) {
        actor->is_done = status == 0;
        if (actor->is_done)
            cryo_exit_marker_leave(&actor->marker, 1);
        else
            note_failure(actor, error.text);
    } else if (!is_still_due || cryo_now_s() - actor->command.started_s > COMMAND_DEADLINE_S) {
        cryo_child_abandon(&actor->command);
        note_failure(actor, "slurmctld has not answered");
    }
}

void cryo_actor_withdraw(struct cryo_actor *actor)
{
    cryo_child_abandon(&actor->command);
    actor->retry_s = 0;
    actor->has_said_failure = false;
    actor->marker.failure[0] = '\0';
}

void cryo_actor_close(struct cryo_actor *actor)
{
    cryo_child_abandon(&actor->command);
    cryo_exit_marker_leave(&actor->marker, 0.1);
}
