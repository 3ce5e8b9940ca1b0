/* One submission: read it, decide, then rewrite or refuse it. */
#include "filter.h"

#include <stdlib.h>

#include "descriptor.h"
#include "filter/record.h"
#include "protocol/trial.h"
#include "questions.h"
#include "refresh.h"
#include "rewrite.h"

#define NO_MEMORY "cryo: out of memory; a job of user %u passes unchanged"

/* None of these makes sbatch sleep and try again. */
static int code_for(enum cryo_refusal refusal)
{
    switch (refusal) {
    case CRYO_REFUSAL_CANNOT_RUN:
        return ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE;
    case CRYO_REFUSAL_FORBIDDEN:
        return ESLURM_INVALID_NODE_COUNT;
    default:
        return ESLURM_NOT_SUPPORTED;
    }
}

/* On the heap: each RPC has a new thread, whose deeper stack pages would all fault. */
struct work {
    struct cryo_descriptor descriptor;
    struct cryo_decision decision;
    char record[CRYO_RECORD_SIZE];
};

/* The line for the job's log: what was changed, or what was asked of us and is not done. */
static const char *log_line(const struct cryo_decision *decision, const char *record,
                            bool names_change)
{
    if (!names_change)
        return NULL;
    if (!decision->audit)
        return record;
    return decision->wants_vram ? "cryo: --cryo-min-vram is not applied, because the mode is audit"
                                : NULL;
}

static void count_gpus(const struct cryo_request *request)
{
    struct cryo_gpus gpus;

    cryo_request_all_gpus(request, &gpus);
    cryo_site_count_gpus(cryo_gpus_total(&gpus));
}

static int apply(job_desc_msg_t *job, struct work *work, char **message)
{
    const struct cryo_submission *submission = &work->descriptor.submission;
    const struct cryo_decision *decision = &work->decision;
    const bool refuses = decision->outcome == CRYO_REFUSED && !decision->audit;
    /* An unusual job is not even given a comment. */
    const bool is_recorded =
        (decision->outcome != CRYO_NOT_OURS || decision->unread || decision->holds_cache) &&
        !submission->request.unusual;
    char *record = work->record;

    if (work->descriptor.lacked_memory || decision->lacked_memory) {
        slurm_error(NO_MEMORY, job->user_id);
        return SLURM_SUCCESS;
    }
    if (decision->unread || decision->oversized)
        slurm_info("cryo: a job of user %u passes unchanged: %s", job->user_id, decision->note);
    if (!is_recorded && !refuses && !submission->options.explain)
        return SLURM_SUCCESS;

    const char *line =
        log_line(decision, record, cryo_record(&submission->request, decision, record));
    if (is_recorded && !refuses &&
        cryo_rewrite(job, &submission->request, decision, record, line) != 0) {
        slurm_error(NO_MEMORY, job->user_id);
        return SLURM_SUCCESS;
    }
    if (decision->profile && !refuses && job->priority != 0)
        count_gpus(&decision->given);
    /* sbatch prints nothing extra, because CryoSPARC parses its output. srun has no other log. */
    if (refuses || submission->options.explain)
        cryo_add_message(message, record);
    else if (line && submission->request.client_waits)
        cryo_add_message(message, line);
    return refuses ? code_for(decision->refusal) : SLURM_SUCCESS;
}

static void answer_doctor(const struct cryo_settings *settings, char **message)
{
    char line[64] = CRYO_FINGERPRINT_LEAD;

    cryo_append(line, sizeof line, "%s", cryo_settings_fingerprint(settings).text);
    cryo_add_message(message, line);
}

int cryo_filter(const struct cryo_site *site, job_desc_msg_t *job, char **message)
{
    if (cryo_answer_question(site->settings, job, message))
        return ESLURM_NOT_SUPPORTED;

    struct work *work = malloc(sizeof *work);

    if (!work) {
        slurm_error(NO_MEMORY, job->user_id);
        return SLURM_SUCCESS;
    }
    if (cryo_equal(job->comment, CRYO_DOCTOR_COMMENT))
        answer_doctor(site->settings, message);
    cryo_descriptor_read(job, &work->descriptor);
    cryo_decide(site, &work->descriptor.submission, &work->decision);

    const int result = apply(job, work, message);
    cryo_decision_free(&work->decision);
    cryo_descriptor_free(&work->descriptor);
    free(work);
    return result;
}
