/* cryoctl report: finds one job's report and adds advice, for report_print.c to print. */
#include <stdlib.h>
#include <unistd.h>

#include "advice/tips.h"
#include "commands.h"
#include "jobs.h"
#include "report_print.h"
#include "run.h"

static const char HELP[] =
    "usage: cryoctl report [--json] JOBID|FILE\n"
    "\n"
    "Shows what one job asked for, was given and used, with timelines, verdicts and\n"
    "advice. A job's report is looked for in this directory, and then where Slurm\n"
    "says that the job ran. --json prints the whole report, with `advice` added.\n"
    "\n"
    "example: cryoctl report 4711\n";

/* Slurm soon forgets a job that has ended, but its accounting may know the directory. */
static json_t *from_accounting(const char *id)
{
    const char *const argv[] = {"sacct", "-XnP", "--format=JobIDRaw,WorkDir", "-j", id, NULL};
    struct cryo_error unused;
    char *text = cryo_capture(argv, CRYO_ERRORS_HIDDEN, &unused);
    char *rest = text;
    const char *raw_id = text ? strsep(&rest, "|") : NULL;
    char path[PATH_MAX] = "";

    if (rest)
        cryo_append(path, sizeof path, "%s/cryo-%s.json", strsep(&rest, "\n"), raw_id);
    free(text);
    return path[0] ? cryo_report_load(path, NULL, &unused) : NULL;
}

static json_t *from_slurm(const char *id, struct cryo_error *error)
{
    static struct cryo_known_job job;
    struct cryo_error cause;
    char *text = cryo_jobs_fetch(id, &cause);
    char *position = text;
    const bool is_known = cryo_jobs_next(&position, &job);
    json_t *report = is_known ? cryo_jobs_report(&job, &cause) : from_accounting(id);

    free(text);
    if (!is_known)
        cryo_fail(error,
                  "Slurm does not know job %s, and no cryo-%s.json is here; name the "
                  "file, which is beside the job's log",
                  id, id);
    else if (cryo_equal(job.state, "PENDING"))
        cryo_fail(error, "job %s has not started", id);
    else
        cryo_fail(error, "job %s has no report to show%s: %.400s", id,
                  job.app[0] ? "" : ", and may not be a cryo-EM job", cause.text);
    return report;
}

static json_t *find_report(const char *word, struct cryo_error *error)
{
    const bool is_id = *word && !word[strspn(word, "0123456789_")] && strlen(word) < 24;
    struct cryo_error cause;
    char path[PATH_MAX] = "";

    cryo_append(path, sizeof path, "%s%s%s", is_id ? "cryo-" : "", word, is_id ? ".json" : "");
    if (is_id && access(path, F_OK) != 0)
        return from_slurm(word, error);

    json_t *report = cryo_report_load(path, NULL, &cause);
    if (!report)
        cryo_fail(error, "%.250s: %.250s", path, cause.text);
    return report;
}

enum cryo_exit cryo_report_command(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    struct cryo_error error;
    bool as_json = false;

    for (int option = 0; (option = cryo_next_option(argc, argv, ":h", options, &error)) != -1;) {
        if (option != 'j')
            return option == 'h' ? cryo_give_help(HELP) : cryo_give_up(&error);
        as_json = true;
    }
    cryo_fail(&error, "name one job or file; see `cryoctl report --help`");

    json_t *report = optind == argc - 1 ? find_report(argv[optind], &error) : NULL;
    if (!report)
        return cryo_give_up(&error);

    const struct cryo_summary job = cryo_summary_of(report);
    json_object_set_new(report, "advice", cryo_tips_for(&job));
    if (as_json)
        cryo_print_json(json_incref(report));
    else
        cryo_report_print(report);
    json_decref(report);
    return CRYO_EXIT_OK;
}
