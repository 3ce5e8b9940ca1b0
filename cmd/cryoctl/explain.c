/* cryoctl explain: stands in for sbatch and the plugin's adapter, around the plugin's own rules. */
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "commands.h"
#include "explain_print.h"
#include "filter/crosscheck.h"
#include "io/settings_file.h"
#include "occupancy.h"
#include "sacctmgr.h"
#include "sbatch_request.h"
#include "scontrol.h"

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

struct explanation {
    struct cryo_args args;
    char *script;
    struct cryo_submission submission;
    struct cryo_settings *settings;
    struct cryo_cluster *cluster;
    struct cryo_occupancy *occupancy;
    bool has_accounting;
    struct cryo_accounting *accounting;
};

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
static int gather(struct explanation *x, int argc, char **argv, int first, struct cryo_error *error)
{
    const char *wrap = cryo_args_get(&x->args, "wrap");
    struct cryo_scan_input *source = &x->submission.source;

    if (wrap && first < argc)
        return cryo_fail(error, "give a script or --wrap, not both");
    if (!wrap && first == argc && isatty(STDIN_FILENO))
        return cryo_fail(error, "name a script; see `cryoctl explain --help`");
    if (!wrap && !(x->script = read_script(first < argc ? argv[first] : NULL, error)))
        return -1;

    /* Again, now in sbatch's order of precedence. */
    cryo_args_free(&x->args);
    if ((x->script && cryo_args_from_script(&x->args, x->script, error) != 0) ||
        cryo_args_from_environment(&x->args, error) != 0 ||
        cryo_args_from_argv(&x->args, argc, argv, error) < 0)
        return -1;

    const char *export = cryo_args_get(&x->args, "export");
    *source = (struct cryo_scan_input){wrap ? wrap : x->script, argv + first,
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

static int load_site(struct explanation *x, struct cryo_error *error)
{
    const char *own_conf = getenv("SLURM_CONF");
    struct cryo_settings_file file;
    char slurm_conf[PATH_MAX];

    if (!(x->cluster = cryo_scontrol_cluster(slurm_conf, error)) ||
        !(x->occupancy = cryo_scontrol_occupancy(x->cluster, error)) ||
        cryo_sacctmgr_accounting(x->submission.request.uid, &x->has_accounting, &x->accounting,
                                 error) != 0)
        return -1;
    cryo_settings_file_read(cryo_args_get(&x->args, "config"), own_conf ? own_conf : slurm_conf,
                            &file);
    x->settings = cryo_settings_file_parse(&file, error);
    free(file.text);
    if (!x->settings)
        return -1;
    cryo_settings_resolve_users(x->settings);
    for (size_t i = 0; i < x->settings->warning_count; i++)
        cryo_complain("%s: %s", file.path, x->settings->warnings[i]);
    cryo_crosscheck(x->settings, x->cluster, warn, NULL);
    return 0;
}

static enum cryo_exit explain(struct explanation *x, int argc, char **argv,
                              struct cryo_error *error)
{
    struct cryo_request *request = &x->submission.request;
    struct cryo_decision decision;
    const int first = cryo_args_from_argv(&x->args, argc, argv, error);

    if (first >= 0 && cryo_args_get(&x->args, "help"))
        return cryo_give_help(HELP);
    if (first < 0 || gather(x, argc, argv, first, error) != 0 ||
        cryo_scontrol_hosts(cryo_args_get(&x->args, "nodelist"), &request->required, error) != 0 ||
        cryo_scontrol_hosts(cryo_args_get(&x->args, "exclude"), &request->excluded, error) != 0 ||
        cryo_sbatch_request(&x->args, &x->submission, error) != 0 || load_site(x, error) != 0)
        return CRYO_EXIT_ERROR;

    const struct cryo_site site = {.settings = x->settings,
                                   .cluster = x->cluster,
                                   .confirmed = true,
                                   .occupancy = x->occupancy,
                                   .has_accounting = x->has_accounting,
                                   .accounting = x->accounting};
    cryo_decide(&site, &x->submission, &decision);
    if (cryo_args_get(&x->args, "json"))
        cryo_show_json(request, &decision);
    else
        cryo_show_table(request, &decision);
    cryo_decision_free(&decision);
    return decision.outcome == CRYO_REFUSED && !decision.audit ? CRYO_EXIT_FINDING : CRYO_EXIT_OK;
}

enum cryo_exit cryo_explain_command(int argc, char **argv)
{
    struct explanation x = {0};
    struct cryo_error error;
    const enum cryo_exit status = explain(&x, argc, argv, &error);

    if (status == CRYO_EXIT_ERROR)
        cryo_complain("%s", error.text);
    cryo_scontrol_free_hosts(&x.submission.request.required);
    cryo_scontrol_free_hosts(&x.submission.request.excluded);
    cryo_accounting_destroy(x.accounting);
    cryo_occupancy_destroy(x.occupancy);
    cryo_cluster_destroy(x.cluster);
    cryo_settings_destroy(x.settings);
    cryo_args_free(&x.args);
    free(x.script);
    return status;
}
