#include "tally.h"

#include <sys/resource.h>

#include "watch/mail.h"

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

void cryo_tally_task(spank_t spank, const struct cryo_step *step, bool is_last)
{
    static struct cryo_tally tally;
    struct cryo_death death = {.step_id = cryo_step_item(spank, S_JOB_STEPID, 0),
                               .rank = cryo_step_item(spank, S_TASK_GLOBAL_ID, 0)};
    struct rusage used;

    if (!step->settings ||
        spank_get_item(spank, S_TASK_EXIT_STATUS, &death.status) != ESPANK_SUCCESS)
        return;
    if (!step->is_batch && death.status != 0 &&
        spank_get_item(spank, S_TASK_PID, &death.pid) == ESPANK_SUCCESS)
        cryo_mail_send(CRYO_TOPIC_DEATHS, step->uid, step->job_id, &death, sizeof death);
    tally.status = tally.status ? tally.status : death.status;
    if (!is_last || getrusage(RUSAGE_CHILDREN, &used) != 0)
        return;
    tally.step_id = death.step_id;
    tally.cpu_us = microseconds(used.ru_utime) + microseconds(used.ru_stime);
    tally.largest_resident_kb = (uint64_t)used.ru_maxrss;
    tally.storage_bytes = (uint64_t)used.ru_inblock * 512;
    cryo_mail_send(CRYO_TOPIC_TALLIES, step->uid, step->job_id, &tally, sizeof tally);
}
