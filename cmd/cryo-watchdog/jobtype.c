#include "jobtype.h"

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

static void report_type(struct cryo_quote *quote, struct cryo_voice *voice)
{
    cryo_quote_check(quote, &voice->outlet);

    const bool is_shown = quote->scope >= CRYO_SCOPE_FILES;
    cryo_report_set_type(voice->report, is_shown ? quote->text : "");
    cryo_report_withhold(voice->report, "type", is_shown ? "" : quote->shown_path);
    voice->is_unsaved |= quote->is_checked;
}

void cryo_jobtype_refresh(struct cryo_jobtype *type, const struct cryo_sampler *sampler,
                          struct cryo_voice *voice, struct cryo_sample *sample)
{
    const struct cryo_brief *brief = sampler->brief;

    if (!type->name[0])
        cryo_copy(type->name, sizeof type->name, brief->type);
    if (!type->name[0] && brief->job_file[0] && cryo_now_s() >= type->next_s) {
        struct search search = {0};

        cryo_copy(search.beside[0], PATH_MAX, sampler->files.log_path);
        cryo_copy(search.beside[1], PATH_MAX, voice->outlet.stem);
        cryo_copy(search.file, sizeof search.file, brief->job_file);
        type->next_s = cryo_now_s() + 3 * brief->terms.interval_s;
        if (cryo_errand_run(&type->errand, search_files, &search, sizeof search,
                            sampler->files.deadline_s) &&
            search.type[0]) {
            cryo_copy(type->name, sizeof type->name, search.type);
            cryo_quote_set(&type->quote, search.type, &search.source);
        }
    }
    if (type->quote.text[0] && !type->quote.is_checked)
        report_type(&type->quote, voice);
    sample->is_idle_by_design =
        type->name[0] && cryo_list_has(brief->idle_types, '\n', type->name, strlen(type->name));
}
