/* Fuzz targets for cryoctl's parsers. Each command that it runs returns the fuzzer's input. */
#include "cryoctl.h"

#include <stdlib.h>

#include "../../cmd/cryoctl/commands.h"
#include "../../cmd/cryoctl/jobs.h"
#include "../../cmd/cryoctl/run.h"
#include "../../cmd/cryoctl/sbatch.h"
#include "../../cmd/cryoctl/scontrol.h"
#include "filter.h"

static const char *answer;

/* These three stand in for cryoctl's own, so that nothing is run or printed. */
char *cryo_capture(const char *const *argv, enum cryo_errors errors, struct cryo_error *error)
{
    (void)argv;
    (void)errors;
    (void)error;
    return strdup(answer);
}

char *cryo_scontrol_show(const char *what, const char *argument, struct cryo_error *error)
{
    return cryo_capture((const char *const[]){what, argument, NULL}, CRYO_ERRORS_HIDDEN, error);
}

void cryo_complain(const char *format, ...)
{
    (void)format;
}

void fuzz_sbatch(char *text, size_t length)
{
    struct cryo_submission job = {.source.script = length % 2 ? "cryosparcw run" : text};
    struct cryo_error error = {""};
    struct cryo_args args = {0};

    if (cryo_args_from_script(&args, text, &error) == 0 &&
        cryo_sbatch_request(&args, &job, &error) == 0)
        fuzz_filter_with_job(&job);
    else if (!error.text[0])
        abort();
    cryo_args_free(&args);
}

void fuzz_scontrol(char *text, size_t length)
{
    static struct cryo_known_job job;
    char path[PATH_MAX];
    struct cryo_error error;
    struct cryo_hosts hosts;

    (void)length;
    answer = text;

    struct cryo_cluster *cluster = cryo_scontrol_cluster(path, &error);
    fuzz_filter_with_cluster(cluster);
    cryo_cluster_destroy(cluster);
    if (cryo_scontrol_hosts("any", &hosts, &error) == 0)
        cryo_scontrol_free_hosts(&hosts);
    for (char *position = text; cryo_jobs_next(&position, &job);)
        if (strchr(job.name, '\n') || strchr(job.places[1], '\n'))
            abort();
}
