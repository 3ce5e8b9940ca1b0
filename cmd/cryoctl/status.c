/* cryoctl status: lists the running cryo-EM jobs, from scontrol and their reports. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "advice/summary.h"
#include "commands.h"
#include "jobs.h"
#include "terminal.h"
#include "util/fields.h"
#include "util/units.h"

static const char HELP[] =
    "usage: cryoctl status [--user=NAME] [--json]\n"
    "\n"
    "Lists the running cryo-EM jobs with their shape, how long ago each last made\n"
    "progress, and its verdict. A job whose report you may not read shows \"?\".\n"
    "The status is 1 if a job has a verdict, and 2 on an error.\n"
    "\n"
    "example: cryoctl status --user=$USER\n";

static const char HEADING[] =
    "JOB       USER     APP/TYPE            NODE/CPU/GPU/MEM QUIET FOR  VERDICT";

/* A report is rewritten about once a minute, so one this old has lost its watchdog. */
static const double STALE_S = 300;

static double age_s(const struct cryo_summary *summary)
{
    struct tm utc = {0};

    if (!strptime(summary->started, "%Y-%m-%dT%H:%M:%SZ", &utc) || summary->elapsed_s < 0)
        return CRYO_UNMEASURED;
    return CRYO_MAX(difftime(time(NULL), timegm(&utc)) - summary->elapsed_s, 0);
}

static json_t *describe(const struct cryo_known_job *job, const json_t *report, const char *problem)
{
    const struct cryo_summary summary = cryo_summary_of(report);
    const double progress_s = cryo_report_number(report, NULL, "last_progress_s");
    const double quiet_s = json_object_get(report, "last_progress_s") && summary.elapsed_s >= 0
                               ? CRYO_MAX(summary.elapsed_s - CRYO_MAX(progress_s, 0), 0)
                               : CRYO_UNMEASURED;

    return json_pack(
        "{s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o, s:o}",
        "job_id", (json_int_t)job->id, "user", cryo_json_printable(job->user), "name",
        cryo_json_printable(job->name), "state", cryo_json_printable(job->state), "run_time",
        cryo_json_printable(job->run_time), "app",
        cryo_json_printable(summary.app[0] ? summary.app : job->app), "type",
        cryo_json_printable(summary.type), "nodes", (json_int_t)job->nodes, "cpus",
        (json_int_t)job->cpus, "gpus",
        (json_int_t)(job->nodes == 1 && summary.gpus > 0 ? (uint64_t)summary.gpus : job->gpus),
        "memory_mb", (json_int_t)job->memory_mb, "no_progress_s", cryo_json_measured(quiet_s),
        "last_line", cryo_json_printable(cryo_json_text(report, "last_line")), "verdict",
        cryo_json_printable(cryo_json_text(report, "verdict")), "report_age_s",
        cryo_json_measured(age_s(&summary)), "report_problem",
        cryo_json_printable(report ? NULL : problem));
}

static const char *verdict_cell(const json_t *job)
{
    if (cryo_equal(cryo_json_text(job, "state"), "SUSPENDED"))
        return "(suspended)";
    if (cryo_json_text(job, "verdict"))
        return cryo_json_text(job, "verdict");
    if (cryo_json_text(job, "report_problem"))
        return "?";
    return cryo_report_number(job, NULL, "report_age_s") > STALE_S ? "(not watched)" : "-";
}

static void print_row(const json_t *job)
{
    const char *verdict = cryo_json_text(job, "verdict");
    const char *type = cryo_json_text(job, "type");
    const char *app = cryo_json_text(job, "app");
    const char *user = cryo_json_text(job, "user");
    double quiet_s = cryo_report_number(job, NULL, "no_progress_s");
    char cell[160] = "";

    cryo_print_cell(CRYO_PLAIN,
                    cryo_show_count((uint64_t)cryo_report_number(job, NULL, "job_id")).text, 10);
    cryo_print_cell(CRYO_PLAIN, user ? user : "?", 9);
    cryo_append(cell, sizeof cell, "%s%s%s", app ? app : "?", type ? "/" : "", type ? type : "");
    cryo_print_cell(CRYO_PLAIN, cell, 20);
    snprintf(cell, sizeof cell, "%.0f/%.0f/%.0f/%s", cryo_report_number(job, NULL, "nodes"),
             cryo_report_number(job, NULL, "cpus"), cryo_report_number(job, NULL, "gpus"),
             cryo_show_about(cryo_report_number(job, NULL, "memory_mb")).text);
    cryo_print_cell(CRYO_PLAIN, cell, 17);
    if (quiet_s >= 3600) /* leave out the seconds */
        quiet_s -= (double)((uint64_t)quiet_s % 60);
    cryo_print_cell(CRYO_PLAIN, quiet_s < 0 ? "?" : cryo_show_duration(quiet_s).text, 11);
    cryo_print_last_cell(verdict ? CRYO_BAD : CRYO_PLAIN, verdict_cell(job), 13);
}

static json_t *running_jobs(char *text, const char *user)
{
    static struct cryo_known_job job;
    json_t *jobs = json_array();

    for (char *position = text; cryo_jobs_next(&position, &job);) {
        struct cryo_error problem;

        if (!cryo_is_word_of("RUNNING SUSPENDED", job.state) ||
            (user && !cryo_equal(job.user, user)))
            continue;

        json_t *report = cryo_jobs_report(&job, &problem);
        if (report || job.app[0])
            json_array_append_new(jobs, describe(&job, report, problem.text));
        json_decref(report);
    }
    return jobs;
}

static enum cryo_exit print_jobs(json_t *jobs, bool as_json)
{
    enum cryo_exit status = CRYO_EXIT_OK;

    if (as_json)
        cryo_print_json(json_pack("{s:O}", "jobs", jobs));
    else if (json_array_size(jobs) == 0)
        puts("No cryo-EM job is running.");
    else
        cryo_print_last_cell(CRYO_BOLD, HEADING, CRYO_COLUMNS);
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (cryo_json_text(json_array_get(jobs, i), "verdict"))
            status = CRYO_EXIT_FINDING;
        if (!as_json)
            print_row(json_array_get(jobs, i));
    }
    json_decref(jobs);
    return status;
}

enum cryo_exit cryo_status_command(int argc, char **argv)
{
    static const struct option options[] = {{"user", required_argument, NULL, 'u'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct cryo_error error;
    const char *user = NULL;
    bool as_json = false;

    for (int option = 0; (option = cryo_next_option(argc, argv, ":hu:", options, &error)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? cryo_give_help(HELP) : cryo_give_up(&error);
        user = option == 'u' ? optarg : user;
        as_json |= option == 'j';
    }
    if (optind < argc) {
        cryo_complain("status lists every job; for one, use `cryoctl report %.64s`", argv[optind]);
        return CRYO_EXIT_ERROR;
    }

    char *text = cryo_jobs_fetch(NULL, &error);
    if (!text)
        return cryo_give_up(&error);

    json_t *jobs = running_jobs(text, user);
    free(text);
    return print_jobs(jobs, as_json);
}
