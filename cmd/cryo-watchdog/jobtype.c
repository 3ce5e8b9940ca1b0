#include "jobtype.h"

#include "io/await.h"
#include "sample/jobfile.h"

struct search {
    char beside[2][PATH_MAX];
    char file[CRYO_NAME_SIZE];
    char type[CRYO_NAME_SIZE];
    struct cryo_text_source source;
};

static void search_files(void *argument)
{
    struct search *search = argument;

    if (!cryo_jobfile_type(search->beside[0], search->file, search->type, &search->source))
        (void)cryo_jobfile_type(search->beside[1], search->file, search->type, &search->source);
}

static void report_type(struct cryo_quote *quote, struct cryo_job_log *job_log)
{
    cryo_quote_check(quote, &job_log->writer);

    const bool is_shown = quote->scope >= CRYO_SCOPE_FILES;
    cryo_report_set_type(job_log->report, is_shown ? quote->text : "");
    cryo_report_withhold(job_log->report, "type", is_shown ? "" : quote->shown_path);
    job_log->is_unsaved |= quote->is_checked;
}

void cryo_jobtype_refresh(struct cryo_jobtype *type, const struct cryo_sampler *sampler,
                          struct cryo_job_log *job_log, struct cryo_sample *sample)
{
    const struct cryo_watchdog_args *args = sampler->args;

    if (!type->name[0])
        cryo_copy(type->name, sizeof type->name, args->type);
    if (!type->name[0] && args->job_file[0] && cryo_now_s() >= type->next_s) {
        struct search search = {0};

        cryo_copy(search.beside[0], PATH_MAX, sampler->files.log_path);
        cryo_copy(search.beside[1], PATH_MAX, job_log->writer.stem);
        cryo_copy(search.file, sizeof search.file, args->job_file);
        type->next_s = cryo_now_s() + 3 * args->config.interval_s;
        if (cryo_timed_call_run(&type->timed_call, search_files, &search, sizeof search,
                                sampler->files.deadline_s) &&
            search.type[0]) {
            cryo_copy(type->name, sizeof type->name, search.type);
            cryo_quote_set(&type->quote, search.type, &search.source);
        }
    }
    if (type->quote.text[0] && !type->quote.is_checked)
        report_type(&type->quote, job_log);
    sample->is_idle_by_design =
        type->name[0] && cryo_list_has(args->idle_types, '\n', type->name, strlen(type->name));
}
