#include "task_exit.h"

#include <sys/resource.h>

#include "io/step_events.h"

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

void cryo_task_exit_send(spank_t spank, const struct cryo_step *step, bool is_last)
{
    static struct cryo_step_rusage rusage;
    struct cryo_task_failure death = {.step_id = cryo_step_item(spank, S_JOB_STEPID, 0),
                                      .rank = cryo_step_item(spank, S_TASK_GLOBAL_ID, 0)};
    struct rusage used;

    if (!step->settings ||
        spank_get_item(spank, S_TASK_EXIT_STATUS, &death.status) != ESPANK_SUCCESS)
        return;
    if (!step->is_batch && death.status != 0 &&
        spank_get_item(spank, S_TASK_PID, &death.pid) == ESPANK_SUCCESS)
        cryo_step_event_send(CRYO_EVENT_TASK_FAILED, step->uid, step->job_id, &death, sizeof death);
    rusage.status = rusage.status ? rusage.status : death.status;
    if (!is_last || getrusage(RUSAGE_CHILDREN, &used) != 0)
        return;
    rusage.step_id = death.step_id;
    rusage.cpu_us = microseconds(used.ru_utime) + microseconds(used.ru_stime);
    rusage.largest_resident_kb = (uint64_t)used.ru_maxrss;
    rusage.storage_bytes = (uint64_t)used.ru_inblock * 512;
    cryo_step_event_send(CRYO_EVENT_RUSAGE, step->uid, step->job_id, &rusage, sizeof rusage);
}
