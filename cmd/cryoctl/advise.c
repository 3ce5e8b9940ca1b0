/* cryoctl advise */
#include <stdio.h>

#include "commands.h"
#include "find_reports.h"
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

static bool wants_more_memory(const struct cryo_advice *advice)
{
    return advice->rereading > 0 || advice->hit_memory > 0;
}

static json_t *notes_on(const struct cryo_advice *advice)
{
    json_t *notes = json_array();
    char unfit[256] = "";

    if (advice->jobs < CRYO_MIN_JOBS)
        json_array_append_new(
            notes, json_sprintf("Too few jobs to advise from: it takes %d.", CRYO_MIN_JOBS));
    if (advice->hit_memory)
        json_array_append_new(
            notes, json_sprintf("More memory would help: %zu hit the limit.", advice->hit_memory));
    if (advice->usual_memory_mb < advice->memory_mb)
        json_array_append_new(notes,
                              json_sprintf("Those set the figure; for nearly all, %s would do.",
                                           cryo_show_size(advice->usual_memory_mb).text));
    if (advice->cpus && advice->ranked == advice->jobs)
        json_array_append_new(notes, json_string("These jobs have ranks, so share the CPUs among "
                                                 "them with -c; no setting does that."));
    if (advice->rereading)
        json_array_append_new(
            notes, json_sprintf("More memory, or --cryo-cache, would help: %zu read the same data "
                                "from storage again and again.",
                                advice->rereading));
    if (advice->cpus && !wants_more_memory(advice))
        json_array_append_new(
            notes,
            json_string(advice->rereads_known
                            ? "More memory would not help: none read the same data again."
                            : "They were too short to tell whether more memory would help."));
    if (advice->cpus && advice->hit_cpus)
        json_array_append_new(
            notes,
            json_sprintf("%zu used or waited for all of their CPUs, and count as needing no fewer.",
                         advice->hit_cpus));
    if (advice->cpus && !advice->type[0])
        json_array_append_new(notes, json_string("Settings need a type: pass --cryo-type."));
    for (enum cryo_unfit why = CRYO_FIT; why < CRYO_UNFIT_COUNT; why++)
        if (advice->unfit[why])
            cryo_append(unfit, sizeof unfit, "%s%zu %s", unfit[0] ? ", " : "", advice->unfit[why],
                        cryo_unfit_name(why));
    if (unfit[0])
        json_array_append_new(notes, json_sprintf("Left out: %s.", unfit));
    return notes;
}

static json_t *json_of(const struct cryo_advice *advice)
{
    size_t left_out = 0;

    for (size_t why = 0; why < CRYO_UNFIT_COUNT; why++)
        left_out += advice->unfit[why];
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
    snprintf(cell, sizeof cell, "%u%s", advice->cpus, advice->has_gpus ? " per GPU" : "");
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

static void print_table(const struct cryo_harvest *harvest)
{
    json_t *settings = cryo_census_settings(&harvest->census);
    struct cryo_advice advice;

    cryo_print_cell(CRYO_PLAIN, "APPLICATION AND TYPE", NAME_COLUMNS);
    puts("JOBS   CPUS         MEMORY    GPU MEMORY");
    for (size_t position = 0; cryo_census_next(&harvest->census, &position, &advice);)
        print_row(&advice);
    if (harvest->skipped)
        printf("\nSkipped %zu that could not be read.\n", harvest->skipped);
    if (json_object_size(json_object_get(settings, "job_types")) > 0) {
        puts("\nFor cryo.json (--settings prints only this):");
        cryo_print_json(json_incref(settings));
    }
    json_decref(settings);
}

static void print_json(const struct cryo_harvest *harvest)
{
    json_t *types = json_array();
    struct cryo_advice advice;

    for (size_t position = 0; cryo_census_next(&harvest->census, &position, &advice);)
        json_array_append_new(types, json_of(&advice));
    cryo_print_json(json_pack("{s:I, s:I, s:o, s:o}", "reports", (json_int_t)harvest->census.count,
                              "skipped", (json_int_t)harvest->skipped, "types", types, "settings",
                              cryo_census_settings(&harvest->census)));
}

enum cryo_exit cryo_advise_command(int argc, char **argv)
{
    static const struct option options[] = {{"settings", no_argument, NULL, 's'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct cryo_harvest harvest = {0};
    struct cryo_error error;
    int form = 0;

    for (int option = 0; (option = cryo_next_option(argc, argv, ":h", options, &error)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? cryo_give_help(HELP) : cryo_give_up(&error);
        form = form == 's' ? form : option;
    }
    cryo_fail(&error, "name the directories that hold reports; see `cryoctl advise --help`");
    if (optind == argc || cryo_harvest(&harvest, argv + optind, &error) != 0) {
        cryo_census_free(&harvest.census);
        return cryo_give_up(&error);
    }
    if (harvest.reports == 0)
        cryo_complain("found no report (cryo-JOBID.json) to read there");
    if (form == 's')
        cryo_print_json(cryo_census_settings(&harvest.census));
    else if (form == 'j')
        print_json(&harvest);
    else if (harvest.reports > 0)
        print_table(&harvest);
    cryo_census_free(&harvest.census);
    return harvest.reports ? CRYO_EXIT_OK : CRYO_EXIT_FINDING;
}
