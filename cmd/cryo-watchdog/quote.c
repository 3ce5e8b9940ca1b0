/* Compares the readers of a quote's file with those of the report and of the job's stderr. */
#include "quote.h"

#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "io/await.h"

struct check {
    struct cryo_text_source source;
    struct cryo_output_files files;
    bool is_found;
    enum cryo_visibility visibility;
};

static bool stderr_is_discarded(void)
{
    struct stat status;

    return fstat(CRYO_STDERR_FD, &status) == 0 && S_ISCHR(status.st_mode) &&
           status.st_rdev == makedev(1, 3); /* /dev/null */
}

/* A pipe's readers are unknown: srun may write what comes through it to any file. */
static void find_visibility(void *argument)
{
    struct check *check = argument;
    struct cryo_readers source;
    struct cryo_readers destination = {0};

    check->is_found = cryo_readers_of_source(&check->source, &source);
    check->visibility = CRYO_VISIBLE_ANYWHERE;
    if (cryo_may_quote(&source, &destination, getuid()))
        return;
    check->visibility = CRYO_VISIBLE_NOWHERE;
    cryo_readers_of_output(&check->files, &destination);
    if (!cryo_may_quote(&source, &destination, getuid()))
        return;
    cryo_readers_of(CRYO_STDERR_FD, &destination);
    check->visibility = stderr_is_discarded() || cryo_may_quote(&source, &destination, getuid())
                            ? CRYO_VISIBLE_IN_MESSAGES
                            : CRYO_VISIBLE_IN_REPORT;
}

void cryo_quote_set(struct cryo_quote *quote, const char *text,
                    const struct cryo_text_source *source)
{
    const size_t room = sizeof quote->shown_path - sizeof "...";
    const size_t cut = strlen(source->path) - CRYO_MIN(strlen(source->path), room);

    cryo_copy(quote->text, sizeof quote->text, text);
    quote->shown_path[0] = '\0';
    cryo_append(quote->shown_path, sizeof quote->shown_path, "%s%s", cut ? "..." : "",
                source->path[0] ? source->path + cut : "the job's own files");
    cryo_make_printable(quote->shown_path);
    quote->source = *source;
    quote->visibility = CRYO_VISIBLE_NOWHERE;
    quote->is_checked = false;
}

void cryo_quote_check(struct cryo_quote *quote, const struct cryo_writer *writer)
{
    struct check check = {.source = quote->source, .files = writer->files};

    if (!quote->text[0] || (quote->is_checked && quote->visibility == CRYO_VISIBLE_NOWHERE) ||
        !writer->is_located)
        return;
    if (!cryo_timed_call_run(&quote->timed_call, find_visibility, &check, sizeof check,
                             writer->deadline_s))
        return;
    /* Removing a file does not make its text private after the fact. */
    if (!quote->is_checked || (check.is_found && check.visibility < quote->visibility))
        quote->visibility = check.visibility;
    quote->is_checked = true;
}

void cryo_quote_last_line(struct cryo_quote *quote, const struct cryo_files *files,
                          const struct cryo_writer *writer, struct cryo_sample *sample)
{
    const bool was_shown = quote->visibility >= CRYO_VISIBLE_IN_REPORT;

    if (files->last_line[0])
        cryo_quote_set(quote, files->last_line, &files->last_source);
    cryo_quote_check(quote, writer);
    if (!quote->is_checked && cryo_await_is_cut_short())
        return;
    if (files->last_line[0] || was_shown != (quote->visibility >= CRYO_VISIBLE_IN_REPORT))
        cryo_quote_put(quote, CRYO_VISIBLE_IN_REPORT, sample);
}

void cryo_quote_put(const struct cryo_quote *quote, enum cryo_visibility visibility,
                    struct cryo_sample *sample)
{
    const bool is_shown = quote->visibility >= visibility;

    cryo_copy(sample->last_line, sizeof sample->last_line, is_shown ? quote->text : "");
    cryo_copy(sample->last_line_withheld, sizeof sample->last_line_withheld,
              is_shown ? "" : quote->shown_path);
}
