/* Asks the filter for its settings with `sbatch --test-only`, as the job's user. */
#include "ask_filter.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "config/for_nodes.h"
#include "io/child.h"
#include "io/file.h"
#include "io/slurm_conf.h"
#include "protocol/helpers.h"
#include "protocol/trial.h"

/* slurmstepd has given up by then. */
static const double DEADLINE_S = 10;

/* If slurm.conf cannot be read, assume that the filter is installed. */
static bool may_have_filter(void)
{
    const char *path = getenv("SLURM_CONF");
    char *conf = cryo_conf_read(path ? path : CRYO_SYSCONFDIR "/slurm.conf");
    const bool may = !conf || strstr(cryo_conf_value(conf, "JobSubmitPlugins").text, "cryo");

    free(conf);
    return may;
}

/* The time and the account are there to satisfy a site's own plugin, which sees the job first. */
static const char *ask_filter(struct cryo_child *sbatch, const char *question)
{
    const size_t length = strcspn(question, ",");
    const char *account_name = question + length + (question[length] == ',');
    char comment[512] = "";
    char account[512] = "";
    const char *const argv[] = {"sbatch",      "--test-only", "--time=1",
                                "--wrap=true", comment,       *account_name ? account : NULL,
                                NULL};
    struct cryo_error unused;

    cryo_append(comment, sizeof comment, "--comment=" CRYO_QUESTION_COMMENT "%.*s", (int)length,
                question);
    cryo_append(account, sizeof account, "--account=%s", account_name);
    if (cryo_child_start(sbatch, argv, "", false, &unused) != 0)
        return "";
    for (const char *line = NULL; (line = cryo_child_line(sbatch, DEADLINE_S));) {
        const char *lead = strstr(line, CRYO_ANSWER_LEAD);

        if (lead)
            return lead + strlen(CRYO_ANSWER_LEAD);
    }
    return "";
}

void cryo_ask_filter_if_requested(void)
{
    static struct cryo_child sbatch;
    const char *question = getenv(CRYO_QUESTION_VARIABLE);

    if (!question || fcntl(CRYO_CHANNEL_FD, F_SETFD, FD_CLOEXEC) != 0)
        return;
    (void)setsid();

    const char *answer = may_have_filter() ? ask_filter(&sbatch, question) : CRYO_NO_FILTER;
    (void)cryo_write_all(CRYO_CHANNEL_FD, answer, strlen(answer));
    cryo_child_abandon(&sbatch);
    _exit(0);
}
