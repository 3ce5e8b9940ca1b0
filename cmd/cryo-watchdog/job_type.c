/* Reads the type from the file that an application keeps beside its log: CryoSPARC's job.json. */
#include "job_type.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/await.h"
#include "io/file.h"
#include "options/options.h"

static const size_t MAX_JOB_FILE_BYTES = 4 << 20;

struct search {
    char paths[2][PATH_MAX]; /* beside the log, and beside the report; either may be empty */
    char type[CRYO_NAME_SIZE];
    struct cryo_text_source source;
};

static void read_type(const char *path, struct search *search)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return;
    cryo_text_source_of(fd, &search->source);

    char *text = cryo_file_read_open(fd, MAX_JOB_FILE_BYTES, NULL);
    json_t *root = text ? json_loads(text, 0, NULL) : NULL;
    const char *type = cryo_json_text(root, "job_type"); /* CryoSPARC 4 */
    if (!type)
        type = cryo_json_text(json_object_get(root, "spec"), "type"); /* CryoSPARC 5 */
    if (type && cryo_is_name(type))
        cryo_copy(search->type, sizeof search->type, type);
    json_decref(root);
    free(text);
    close(fd);
}

static void search_files(void *argument)
{
    struct search *search = argument;

    for (size_t i = 0; i < CRYO_COUNT(search->paths) && !search->type[0]; i++)
        read_type(search->paths[i], search);
}

static void report_type(struct cryo_quote *quote, struct cryo_job_log *job_log)
{
    cryo_quote_check(quote, &job_log->writer);
    json_object_set_new(job_log->report, "type", json_string(quote->text));
    cryo_report_withhold(job_log->report, "type",
                         quote->visibility >= CRYO_VISIBLE_IN_REPORT ? "" : quote->shown_path);
    job_log->is_unsaved |= quote->is_checked;
}

void cryo_job_type_refresh(struct cryo_job_type_search *type, const struct cryo_sampler *sampler,
                           struct cryo_job_log *job_log, struct cryo_sample *sample)
{
    const struct cryo_watchdog_args *args = sampler->args;
    const char *name = args->type[0] ? args->type : type->quote.text;

    if (!*name && args->job_file[0] && cryo_now_s() >= type->next_s) {
        const char *const beside[] = {sampler->files.log_path, job_log->writer.files.stem};
        struct search search = {0};

        for (size_t i = 0; i < CRYO_COUNT(beside); i++)
            if (*beside[i])
                cryo_path_beside(search.paths[i], PATH_MAX, beside[i], args->job_file);
        type->next_s = cryo_now_s() + 3 * args->config.interval_s;
        if (cryo_timed_call_run(&type->timed_call, search_files, &search, sizeof search,
                                sampler->files.deadline_s) &&
            search.type[0])
            cryo_quote_set(&type->quote, search.type, &search.source);
    }
    if (type->quote.text[0] && !type->quote.is_checked)
        report_type(&type->quote, job_log);
    sample->is_idle_by_design = *name && cryo_list_has(args->idle_types, '\n', name, strlen(name));
}
