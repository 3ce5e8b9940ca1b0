/* cryoctl advise: finds the reports under some directories, and prints advice for each job type. */
#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <unistd.h>

#include "advice/tips.h"
#include "advice/type_stats.h"
#include "commands.h"
#include "io/await.h"
#include "terminal.h"
#include "util/units.h"

static const char HELP[] =
    "usage: cryoctl advise [--settings | --json] DIRECTORY...\n"
    "\n"
    "Finds the reports (cryo-JOBID.json) under the directories, and says what each\n"
    "application and job type should ask for.\n"
    "\n"
    "  --settings  print only the settings, as a cryo.json\n"
    "  --json      print everything as JSON\n"
    "\n"
    "The status is 1 if there is no report, and 2 on an error.\n"
    "\n"
    "example: cryoctl advise /data/cryosparc/projects\n";

enum {
    NAME_COLUMNS = 40,
    NOTE_INDENT = 2,
};

static const double FIRST_PROGRESS_S = 1;
static const double TERMINAL_PROGRESS_S = 0.2;
static const double LOGGED_PROGRESS_S = 10;

struct search {
    struct cryo_type_stats stats;
    size_t directories;
    size_t reports;
    size_t skipped;
    double next_progress_s;
    bool shows_progress; /* on a line that is not finished */
};

/* cryo-JOBID.NODE.json is a second report of the same job, so it does not match. */
static bool is_report_name(const char *name)
{
    const char *id = cryo_after(name, "cryo-");
    const size_t digits = id ? strspn(id, "0123456789") : 0;

    return digits > 0 && cryo_equal(id + digits, ".json");
}

static void end_progress(struct search *search)
{
    if (search->shows_progress)
        fprintf(stderr, "\r%*s\r", 70, "");
    search->shows_progress = false;
}

static void show_progress(struct search *search)
{
    const double now_s = cryo_now_s();

    if (now_s < search->next_progress_s)
        return;
    search->shows_progress = isatty(STDERR_FILENO);
    search->next_progress_s =
        now_s + (search->shows_progress ? TERMINAL_PROGRESS_S : LOGGED_PROGRESS_S);
    fprintf(stderr, "cryoctl: %zu reports in %zu directories so far%c", search->reports,
            search->directories, search->shows_progress ? '\r' : '\n');
}

static void skip(struct search *search, const char *path, const char *cause)
{
    end_progress(search);
    cryo_complain("skipped %s: %s", path, cause);
    search->skipped++;
}

static int add_report(struct search *search, const char *path, struct cryo_error *error)
{
    struct cryo_error cause;
    json_t *report = cryo_report_load(path, NULL, &cause);

    if (!report) {
        skip(search, path, cause.text);
        return 0;
    }

    const struct cryo_summary job = cryo_summary_of(report);
    json_decref(report);
    search->reports++;
    return cryo_stats_add(&search->stats, &job) ? 0 : cryo_fail(error, "out of memory");
}

static int visit(struct search *search, const FTSENT *entry, struct cryo_error *error)
{
    const bool is_named = entry->fts_level == FTS_ROOTLEVEL;
    const int kind = entry->fts_info;
    const bool is_directory = kind == FTS_D || kind == FTS_DP || kind == FTS_DC;
    const bool has_failed = kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS;

    search->directories += kind == FTS_D;
    if (has_failed && is_named)
        return cryo_fail(error, "%.400s: %s", entry->fts_path, strerror(entry->fts_errno));
    if (has_failed)
        skip(search, entry->fts_path, strerror(entry->fts_errno));
    else if (!is_directory && (is_named || is_report_name(entry->fts_name)))
        return add_report(search, entry->fts_path, error);
    return 0;
}

/* A path in the list that cannot be read is an error. Anything under one is named and skipped. */
static int find_reports(struct search *search, char *const *paths, struct cryo_error *error)
{
    FTS *tree = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOSTAT | FTS_NOCHDIR, NULL);
    int result = tree ? 0 : cryo_fail(error, "cannot look there: %s", strerror(errno));

    search->next_progress_s = cryo_now_s() + FIRST_PROGRESS_S;
    for (const FTSENT *entry = NULL; result == 0 && (entry = fts_read(tree));) {
        result = visit(search, entry, error);
        show_progress(search);
    }
    if (tree)
        fts_close(tree);
    end_progress(search);
    cryo_stats_sort(&search->stats);
    return result;
}

static bool wants_more_memory(const struct cryo_advice *advice)
{
    return advice->rereading > 0 || advice->hit_memory > 0;
}

static json_t *notes_on(const struct cryo_advice *advice)
{
    json_t *notes = json_array();
    char left_out[256] = "";

    if (advice->follows_gpu_jobs)
        CRYO_ADD_TIP(notes, "These jobs had no GPUs; those in the row above had GPUs.");
    if (advice->jobs < CRYO_MIN_JOBS)
        CRYO_ADD_TIP(notes, "Too few jobs: advice needs at least %d.", CRYO_MIN_JOBS);
    if (advice->hit_memory)
        CRYO_ADD_TIP(notes, "More memory would help: %zu hit the limit.", advice->hit_memory);
    if (advice->usual_memory_mb < advice->memory_mb)
        CRYO_ADD_TIP(notes, "Those jobs set the memory shown; %s is enough for 95%% of the jobs.",
                     cryo_show_size(advice->usual_memory_mb).text);
    if (advice->cpus && advice->ranked == advice->jobs)
        CRYO_ADD_TIP(notes, "These jobs have ranks, so share the CPUs among "
                            "them with -c; no setting does that.");
    if (advice->rereading)
        CRYO_ADD_TIP(notes,
                     "More memory, or --cryo-cache, would help: %zu read the same data "
                     "from storage again and again.",
                     advice->rereading);
    if (advice->cpus && !wants_more_memory(advice))
        CRYO_ADD_TIP(notes, "%s",
                     advice->rereads_known
                         ? "More memory would not help: none read the same data again."
                         : "They were too short to tell whether more memory would help.");
    if (advice->cpus && advice->hit_cpus)
        CRYO_ADD_TIP(notes,
                     "%zu used or waited for all of their CPUs, and count as needing no fewer.",
                     advice->hit_cpus);
    if (advice->cpus && !advice->type[0])
        CRYO_ADD_TIP(notes, "Settings need a type: pass --cryo-type.");
    for (enum cryo_left_out why = CRYO_COUNTED; why < CRYO_LEFT_OUT_COUNT; why++)
        if (advice->left_out[why])
            cryo_append(left_out, sizeof left_out, "%s%zu %s", left_out[0] ? ", " : "",
                        advice->left_out[why], cryo_left_out_name(why));
    if (left_out[0])
        CRYO_ADD_TIP(notes, "Left out: %s.", left_out);
    return notes;
}

static json_t *json_of(const struct cryo_advice *advice)
{
    size_t left_out = 0;

    for (size_t why = 0; why < CRYO_LEFT_OUT_COUNT; why++)
        left_out += advice->left_out[why];
    return json_pack(
        "{s:s, s:o, s:b, s:I, s:I, s:o, s:o, s:o, s:o, s:I, s:I, s:I, s:o, s:o}", "app",
        advice->app, "type", cryo_json_text_or_null(advice->type), "has_gpus", advice->has_gpus,
        "jobs", (json_int_t)advice->jobs, "left_out", (json_int_t)left_out, "cpus_per_gpu",
        cryo_json_count_or_null(advice->has_gpus ? advice->cpus : 0), "cpus",
        cryo_json_count_or_null(advice->has_gpus ? 0 : advice->cpus), "memory_mb",
        cryo_json_count_or_null(advice->memory_mb), "gpu_memory_mb",
        cryo_json_count_or_null(advice->gpu_memory_mb), "hit_cpu_limit",
        (json_int_t)advice->hit_cpus, "hit_memory_limit", (json_int_t)advice->hit_memory,
        "rereading", (json_int_t)advice->rereading, "more_memory_helps",
        wants_more_memory(advice)               ? json_true()
        : advice->rereads_known && advice->cpus ? json_false()
                                                : json_null(),
        "notes", notes_on(advice));
}

static void print_row(const struct cryo_advice *advice)
{
    json_t *notes = notes_on(advice);
    char cell[CRYO_NAME_SIZE * 2 + 16] = "";

    cryo_append(cell, sizeof cell, "%s %s", advice->app,
                advice->type[0] ? advice->type : "(no type)");
    cryo_print_cell(CRYO_BOLD, cell, NAME_COLUMNS);
    cryo_print_cell(CRYO_PLAIN, cryo_show_count(advice->jobs).text, 7);
    snprintf(cell, sizeof cell, "%s%s", cryo_show_count(advice->cpus).text,
             advice->has_gpus ? " per GPU" : "");
    cryo_print_cell(CRYO_PLAIN, advice->cpus ? cell : "-", 13);
    cryo_print_cell(wants_more_memory(advice) ? CRYO_WARNING : CRYO_PLAIN,
                    advice->memory_mb ? cryo_show_size(advice->memory_mb).text : "-", 10);
    cryo_print_last_cell(
        CRYO_PLAIN, advice->gpu_memory_mb ? cryo_show_size(advice->gpu_memory_mb).text : "-", 10);
    for (size_t i = 0; i < json_array_size(notes); i++) {
        printf("%*s", NOTE_INDENT, "");
        cryo_print_wrapped(NOTE_INDENT, "%s", json_string_value(json_array_get(notes, i)));
    }
    json_decref(notes);
}

static void print_table(const struct search *search)
{
    json_t *settings = cryo_stats_settings(&search->stats);
    struct cryo_advice advice;

    cryo_print_cell(CRYO_PLAIN, "APPLICATION AND TYPE", NAME_COLUMNS);
    puts("JOBS   CPUS         MEMORY    GPU MEMORY");
    for (size_t position = 0; cryo_stats_next(&search->stats, &position, &advice);)
        print_row(&advice);
    if (search->skipped)
        printf("\nSkipped %zu that could not be read.\n", search->skipped);
    if (json_object_size(json_object_get(settings, "job_types")) > 0) {
        puts("\nFor cryo.json (--settings prints only this):");
        cryo_print_json(json_incref(settings));
    }
    json_decref(settings);
}

static void print_json(const struct search *search)
{
    json_t *types = json_array();
    struct cryo_advice advice;

    for (size_t position = 0; cryo_stats_next(&search->stats, &position, &advice);)
        json_array_append_new(types, json_of(&advice));
    cryo_print_json(json_pack("{s:I, s:I, s:o, s:o}", "reports", (json_int_t)search->stats.count,
                              "skipped", (json_int_t)search->skipped, "types", types, "settings",
                              cryo_stats_settings(&search->stats)));
}

enum cryo_exit cryo_advise_command(int argc, char **argv)
{
    static const struct option options[] = {{"settings", no_argument, NULL, 's'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct search search = {0};
    struct cryo_error error;
    int form = 0;

    for (int option = 0; (option = cryo_next_option(argc, argv, ":h", options, &error)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? cryo_give_help(HELP) : cryo_give_up(&error);
        form = form == 's' ? form : option;
    }
    cryo_fail(&error, "name the directories that hold reports; see `cryoctl advise --help`");
    if (optind == argc || find_reports(&search, argv + optind, &error) != 0) {
        cryo_stats_free(&search.stats);
        return cryo_give_up(&error);
    }
    if (search.reports == 0)
        cryo_complain("found no report (cryo-JOBID.json) to read there");
    if (form == 's')
        cryo_print_json(cryo_stats_settings(&search.stats));
    else if (form == 'j')
        print_json(&search);
    else if (search.reports > 0)
        print_table(&search);
    cryo_stats_free(&search.stats);
    return search.reports ? CRYO_EXIT_OK : CRYO_EXIT_FINDING;
}
