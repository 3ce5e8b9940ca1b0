/* cryoctl explain: reads a job as sbatch would, runs the filter's rules and prints the decision. */
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "commands.h"
#include "filter/crosscheck.h"
#include "filter/record.h"
#include "io/exempt_users.h"
#include "io/settings_file.h"
#include "sacctmgr.h"
#include "sbatch.h"
#include "scontrol.h"
#include "terminal.h"
#include "util/fields.h"

static const char HELP[] =
    "usage: cryoctl explain [--json] [--config=FILE] [SBATCH OPTION...] SCRIPT\n"
    "\n"
    "Shows what a job asks for, what it would be given and why. Nothing is submitted.\n"
    "Options come from #SBATCH lines, SBATCH_* variables and the command line, as for\n"
    "sbatch. The script may also be --wrap's text or the standard input.\n"
    "\n"
    "  --json         print JSON\n"
    "  --config=FILE  use these settings instead of the site's cryo.json\n"
    "\n"
    "The status is 0 if the job would be accepted, 1 if refused and 2 on an error.\n"
    "\n"
    "example: cryoctl explain -n24 --gres=gpu:4 queue_sub_script.sh\n";

struct explain_state {
    struct cryo_args args;
    char *script;
    struct cryo_submission submission;
    struct cryo_settings *settings;
    struct cryo_cluster *cluster;
    struct cryo_occupancy *occupancy;
    bool has_accounting;
    struct cryo_accounting *accounting;
};

static const char *const outcomes[] = {[CRYO_NOT_OURS] = "not-ours",
                                       [CRYO_UNCHANGED] = "kept",
                                       [CRYO_CHANGED] = "shaped",
                                       [CRYO_REFUSED] = "refused"};

static const char *const script_kinds[] = {
    [CRYO_SCRIPT_MIXED] = "mixed", [CRYO_SCRIPT_PLAIN] = "plain", [CRYO_SCRIPT_LANE] = "lane"};

static void print_table(const struct cryo_request *asked, const struct cryo_decision *decision)
{
    static const char *const headlines[] = {[CRYO_NOT_OURS] = "would be left to Slurm",
                                            [CRYO_UNCHANGED] = "would be left unchanged",
                                            [CRYO_CHANGED] = "would be changed",
                                            [CRYO_REFUSED] = "would be refused"};
    const bool is_refused = decision->outcome == CRYO_REFUSED;

    if (decision->profile)
        printf("This %s job (%s%s%s) ", decision->profile->name, decision->type,
               decision->type[0] ? ", " : "", decision->ranked ? "ranked" : "threaded");
    else
        printf("This job ");
    printf("%s.\n\n%-11s%-16s%s\n", headlines[decision->outcome], "", "asked",
           is_refused ? "" : "given        why");
    for (size_t aspect = 0; aspect < CRYO_ASPECT_COUNT; aspect++) {
        struct cryo_record_line line;

        cryo_record_line(asked, decision, (enum cryo_aspect)aspect, &line);
        if (is_refused)
            printf("%-11s%s\n", line.name, line.asked);
        else if (line.why[0])
            printf("%-11s%-15s %-12s %s\n", line.name, line.asked, line.given, line.why);
        else
            printf("%-11s%-15s %s\n", line.name, line.asked, line.given);
    }
    if (decision->note[0]) {
        const char *label = decision->outcome == CRYO_CHANGED ? "Note: " : "Why: ";

        printf("\n%s", label);
        cryo_print_wrapped(strlen(label), "%s", decision->note);
    }
    if (decision->audit && decision->outcome > CRYO_UNCHANGED)
        puts("\nThe mode is audit, so this would only be recorded.");
}

static json_t *request_json(const struct cryo_request *request, uint64_t cpus)
{
    static const char *const per[] = {
        [CRYO_MEM_PER_NODE] = "node", [CRYO_MEM_PER_CPU] = "cpu", [CRYO_MEM_PER_GPU] = "gpu"};
    const bool is_default = request->memory.kind == CRYO_MEM_DEFAULT;
    struct cryo_gpus gpus;

    cryo_request_all_gpus(request, &gpus);
    return json_pack(
        "{s:o, s:I, s:o, s:I, s:I, s:I, s:o, s:o, s:o}", "partition",
        cryo_json_printable(request->partitions), "nodes", (json_int_t)cryo_request_nodes(request),
        "max_nodes", cryo_json_count_or_null(request->max_nodes), "tasks",
        (json_int_t)cryo_request_tasks(request), "cpus", (json_int_t)CRYO_MIN(cpus, INT64_MAX),
        "gpus", (json_int_t)cryo_gpus_total(&gpus), "gpu_type",
        cryo_json_printable(gpus.kinds == 1 ? gpus.kind[0].type : NULL), "mem_mb",
        is_default ? json_null() : json_integer((json_int_t)request->memory.mb), "mem_per",
        cryo_json_printable(per[request->memory.kind]));
}

static void print_json(const struct cryo_request *asked, const struct cryo_decision *decision)
{
    json_t *changes = json_array();
    char record[CRYO_RECORD_SIZE];

    for (size_t aspect = 0; aspect < CRYO_ASPECT_COUNT; aspect++) {
        struct cryo_record_line line;

        cryo_record_line(asked, decision, (enum cryo_aspect)aspect, &line);
        if (line.why[0])
            json_array_append_new(changes,
                                  json_pack("{s:s, s:s, s:s, s:s}", "field", line.name, "asked",
                                            line.asked, "given", line.given, "why", line.why));
    }
    cryo_record(asked, decision, record);

    json_t *root = json_pack(
        "{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s}", "outcome",
        outcomes[decision->outcome], "mode", decision->audit ? "audit" : "enforce", "app",
        cryo_json_printable(decision->profile ? decision->profile->name : NULL), "type",
        cryo_json_printable(decision->type), "kind",
        cryo_json_printable(!decision->profile ? NULL
                            : decision->ranked ? "ranked"
                                               : "threaded"),
        "script",
        cryo_json_printable(decision->profile ? script_kinds[decision->script_kind] : NULL),
        "mixed_by", cryo_json_printable(decision->mixed_by), "asked",
        request_json(asked, decision->cpus_asked), "given",
        decision->outcome == CRYO_REFUSED ? json_null()
                                          : request_json(&decision->given, decision->cpus_given),
        "changes", changes, "exclude", cryo_json_text_or_null(decision->exclude), "note",
        cryo_json_text_or_null(decision->note), "record", record);
    cryo_print_json(root);
}

static char *read_script(const char *path, struct cryo_error *error)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    const char *name = path ? path : "the standard input";
    char *text = NULL;
    size_t size = 0;
    const ssize_t length = file ? getdelim(&text, &size, '\0', file) : -1;
    int result = 0;

    if (length < 0)
        result =
            cryo_fail(error, "%s: %s", name, file && feof(file) ? "it is empty" : strerror(errno));
    else if (text[length - 1] == '\0')
        result = cryo_fail(error, "%s is not text; sbatch takes only scripts", name);
    else if (!cryo_after(text, "#!"))
        result = cryo_fail(error, "%s does not start with #!%s, so sbatch would refuse it", name,
                           cryo_after(text, "\xef\xbb\xbf") ? " but with a byte-order mark" : "");
    else if (strstr(text, "\r\n"))
        result = cryo_fail(error, "%s has DOS line breaks, so sbatch would refuse it", name);
    if (file && path)
        fclose(file);
    if (result == 0)
        return text;
    free(text);
    return NULL;
}

/* first is the index of the script in argv, or argc. */
static int read_job(struct explain_state *state, int argc, char **argv, int first,
                    struct cryo_error *error)
{
    const char *wrap = cryo_args_get(&state->args, "wrap");
    struct cryo_scan_input *source = &state->submission.source;

    if (wrap && first < argc)
        return cryo_fail(error, "give a script or --wrap, not both");
    if (!wrap && first == argc && isatty(STDIN_FILENO))
        return cryo_fail(error, "name a script; see `cryoctl explain --help`");
    if (!wrap && !(state->script = read_script(first < argc ? argv[first] : NULL, error)))
        return -1;

    /* Parse the options again, this time in sbatch's order of precedence. */
    cryo_args_free(&state->args);
    if ((state->script && cryo_args_from_script(&state->args, state->script, error) != 0) ||
        cryo_args_from_environment(&state->args, error) != 0 ||
        cryo_args_from_argv(&state->args, argc, argv, error) < 0)
        return -1;

    const char *export = cryo_args_get(&state->args, "export");
    *source = (struct cryo_scan_input){wrap ? wrap : state->script, argv + first,
                                       (size_t)(argc - first), environ, 0};
    while ((!export || strncasecmp(export, "ALL", 3) == 0) && environ[source->env_count])
        source->env_count++;
    return 0;
}

static void warn(const char *text, void *unused)
{
    (void)unused;
    cryo_complain("%s", text);
}

static int load_context(struct explain_state *state, struct cryo_error *error)
{
    const char *own_conf = getenv("SLURM_CONF");
    struct cryo_settings_file file;
    char slurm_conf[PATH_MAX];

    if (!(state->cluster = cryo_scontrol_cluster(slurm_conf, error)) ||
        !(state->occupancy = cryo_scontrol_occupancy(state->cluster, error)) ||
        cryo_sacctmgr_accounting(state->submission.request.uid, &state->has_accounting,
                                 &state->accounting, error) != 0)
        return -1;
    cryo_settings_file_read(cryo_args_get(&state->args, "config"), own_conf ? own_conf : slurm_conf,
                            &file);
    state->settings = cryo_settings_file_parse(&file, error);
    free(file.text);
    if (!state->settings)
        return -1;
    cryo_settings_resolve_users(state->settings);
    for (size_t i = 0; i < state->settings->warning_count; i++)
        cryo_complain("%s: %s", file.path, state->settings->warnings[i]);
    cryo_crosscheck(state->settings, state->cluster, warn, NULL);
    return 0;
}

static enum cryo_exit explain(struct explain_state *state, int argc, char **argv,
                              struct cryo_error *error)
{
    struct cryo_request *request = &state->submission.request;
    struct cryo_decision decision;
    const int first = cryo_args_from_argv(&state->args, argc, argv, error);

    if (first >= 0 && cryo_args_get(&state->args, "help"))
        return cryo_give_help(HELP);
    if (first < 0 || read_job(state, argc, argv, first, error) != 0 ||
        cryo_scontrol_hosts(cryo_args_get(&state->args, "nodelist"), &request->required, error) !=
            0 ||
        cryo_scontrol_hosts(cryo_args_get(&state->args, "exclude"), &request->excluded, error) !=
            0 ||
        cryo_sbatch_request(&state->args, &state->submission, error) != 0 ||
        load_context(state, error) != 0)
        return CRYO_EXIT_ERROR;

    const struct cryo_context context = {.settings = state->settings,
                                         .cluster = state->cluster,
                                         .confirmed = true,
                                         .occupancy = state->occupancy,
                                         .has_accounting = state->has_accounting,
                                         .accounting = state->accounting};
    cryo_decide(&context, &state->submission, &decision);
    if (cryo_args_get(&state->args, "json"))
        print_json(request, &decision);
    else
        print_table(request, &decision);
    cryo_decision_free(&decision);
    return decision.outcome == CRYO_REFUSED && !decision.audit ? CRYO_EXIT_FINDING : CRYO_EXIT_OK;
}

enum cryo_exit cryo_explain_command(int argc, char **argv)
{
    struct explain_state state = {0};
    struct cryo_error error;
    const enum cryo_exit status = explain(&state, argc, argv, &error);

    if (status == CRYO_EXIT_ERROR)
        cryo_complain("%s", error.text);
    cryo_scontrol_free_hosts(&state.submission.request.required);
    cryo_scontrol_free_hosts(&state.submission.request.excluded);
    cryo_accounting_destroy(state.accounting);
    cryo_occupancy_destroy(state.occupancy);
    cryo_cluster_destroy(state.cluster);
    cryo_settings_destroy(state.settings);
    cryo_args_free(&state.args);
    free(state.script);
    return status;
}
