#include "stepd.h"

#include <unistd.h>

#include "bind.h"
#include "brief.h"
#include "util/file.h"
#include "watchdog.h"

/* A slurmstepd runs one step. */
static struct cryo_step step;
static struct cryo_binding binding;
static struct cryo_watchdog watchdog;
static uint32_t tasks_ended;

/* All of the thinking is done here, because a task may not allocate or log after the fork. */
void cryo_stepd_prepare(spank_t spank, int argc, char **argv)
{
    cryo_step_read(spank, argc, argv, &step);
    if (step.profile) {
        cryo_bind_prepare(spank, &step, &binding);
        cryo_watchdog_prepare(spank, &step, &watchdog);
    } else {
        cryo_brief_leave_to_steps(spank, &step);
    }
}

/* No SPANK item gives the working directory, but slurmstepd is in it during user_init. */
void cryo_stepd_in_directory(void)
{
    if (step.profile && !getcwd(step.directory, sizeof step.directory))
        step.directory[0] = '\0';
}

void cryo_stepd_task_forked(spank_t spank)
{
    cryo_watchdog_start(spank, &step, &watchdog);
}

void cryo_stepd_in_task(spank_t spank)
{
    const char *outcome = cryo_bind_apply(spank, &step, &binding);
    int task = -1;

    if (!step.messages[0] || spank_get_item(spank, S_TASK_ID, &task) != ESPANK_SUCCESS || task != 0)
        return;
    if (step.options.bind_verbose)
        cryo_join(step.messages, sizeof step.messages, outcome);
    (void)cryo_write_all(STDERR_FILENO, step.messages, strlen(step.messages));
}

/* Slurm kills what is left after the last task, and under cgroups waits a second if it finds any.
 */
void cryo_stepd_task_ended(spank_t spank)
{
    cryo_watchdog_report_task(spank, &step);
    if (++tasks_ended >= step.task_count)
        cryo_watchdog_stop(&step, &watchdog);
}

void cryo_stepd_finish(void)
{
    cryo_watchdog_stop(&step, &watchdog);
    cryo_bind_free(&binding);
    cryo_step_free(&step);
}
