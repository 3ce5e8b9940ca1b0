/* job_submit/cryo: the symbols that slurmctld looks for, and nothing else. */
#include "filter.h"
#include "refresh.h"

#define EXPORT __attribute__((visibility("default")))

EXPORT int init(void);
EXPORT void fini(void);
EXPORT int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message);
EXPORT int job_modify(job_desc_msg_t *job, struct job_record *record,
                      uint32_t submit_uid CRYO_MODIFY_MESSAGE);

EXPORT const char plugin_name[] = "slurm-cryo " CRYO_VERSION;
EXPORT const char plugin_type[] = "job_submit/cryo";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* A failure here would stop slurmctld, so there is none. */
int init(void)
{
    cryo_site_start();
    return SLURM_SUCCESS;
}

void fini(void)
{
    cryo_site_stop();
}

int job_submit(job_desc_msg_t *job, uint32_t submit_uid, char **message)
{
    struct cryo_site site;

    (void)submit_uid; /* the job's owner decides exemption, even when root submits for them */
    cryo_site_acquire(&site);
    const int result = site.settings ? cryo_filter(&site, job, message) : SLURM_SUCCESS;
    cryo_site_release();
    return result;
}

/* An update carries only the changed fields, and the job's record is private to slurmctld. */
int job_modify(job_desc_msg_t *job, struct job_record *record,
               uint32_t submit_uid CRYO_MODIFY_MESSAGE)
{
    (void)job;
    (void)record;
    (void)submit_uid;
    return SLURM_SUCCESS;
}
