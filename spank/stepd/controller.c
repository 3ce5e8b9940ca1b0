#include "controller.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "config/for_nodes.h"
#include "helper.h"
#include "io/await.h"
#include "io/file.h"
#include "kill_helpers.h"
#include "protocol/helpers.h"
#include "protocol/variables.h"

/* Half of Slurm's default MessageTimeout, within which a step must start. */
static const double DEADLINE_S = 5;

enum {
    KEPT_ANSWERS = 64, /* jobs share these files by their ids, so none has to be removed */
    KEPT_S = 60,
    REAP_TRIES = 200,
    REAP_PAUSE_US = 100,
};

/* A child that is left for slurmstepd to reap delays the end of the step by 0.1 s. */
static void reap(pid_t pid)
{
    (void)kill(pid, SIGKILL);
    for (int i = 0; i < REAP_TRIES && waitpid(pid, NULL, WNOHANG) == 0; i++)
        usleep(REAP_PAUSE_US);
}

/* Leaves answer empty if there is none. The helper is the user's, so it is no more than a claim. */
static void ask(spank_t spank, const char *partition, char answer[CRYO_FOR_NODES_SIZE])
{
    char program[PATH_MAX];
    char variable[1024] = CRYO_QUESTION_VARIABLE "=";
    int ends[2];

    answer[0] = '\0';
    cryo_helper_path("cryo-watchdog", program);
    cryo_append(variable, sizeof variable, "%s,%s", partition,
                cryo_step_getenv(spank, "SLURM_JOB_ACCOUNT").text);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;

    const struct cryo_spawn request = {
        .program = program, .variable = variable, .kept = {ends[1], -1, -1}, .failure = ""};
    const pid_t pid = cryo_helper_spawn(spank, &request);
    close(ends[1]);
    if (cryo_await(ends[0], DEADLINE_S)) {
        const ssize_t got = recv(ends[0], answer, CRYO_FOR_NODES_SIZE - 1, MSG_DONTWAIT);

        answer[CRYO_MAX(got, 0)] = '\0';
    } else if (pid > 0) {
        cryo_kill_helpers(pid);
    }
    if (pid > 0)
        reap(pid);
    close(ends[0]);
}

/* A job with several steps reuses the answer for a minute. The file has it after "JOB.UID ". */
static void recall_or_ask(spank_t spank, const char *partition, const struct cryo_step *step,
                          char answer[CRYO_FOR_NODES_SIZE])
{
    static char kept[CRYO_FOR_NODES_SIZE + 32];
    const bool can_keep = !step->is_batch && cryo_step_item(spank, S_JOB_STEPID, 0) > 0 &&
                          cryo_step_has_state_dir(step);
    char path[PATH_MAX];
    char owner[32];
    struct stat status;

    snprintf(path, sizeof path, "%s/answer-%u.%s", step->settings->state_dir,
             step->job_id % KEPT_ANSWERS, cryo_step_node());
    snprintf(owner, sizeof owner, "%u.%u ", step->job_id, step->uid);
    if (can_keep && stat(path, &status) == 0 && labs(time(NULL) - status.st_mtime) < KEPT_S &&
        cryo_file_peek(AT_FDCWD, path, kept, sizeof kept) > 0 && cryo_after(kept, owner)) {
        cryo_copy(answer, CRYO_FOR_NODES_SIZE, cryo_after(kept, owner));
        return;
    }
    ask(spank, partition, answer);
    snprintf(kept, sizeof kept, "%s%s", owner, answer);
    if (can_keep && answer[0])
        (void)cryo_file_replace(path, kept, strlen(kept), 0600);
}

bool cryo_controller_consult(spank_t spank, const char *partition, struct cryo_step *step)
{
    static char text[CRYO_FOR_NODES_SIZE];
    struct cryo_error unused;

    if (spank_getenv(spank, CRYO_ENV_SETTINGS, text, sizeof text) == ESPANK_SUCCESS &&
        (step->controller = cryo_settings_parse(text, strlen(text), &unused)))
        return false;
    recall_or_ask(spank, partition, step, text);
    if (cryo_equal(text, CRYO_NO_FILTER))
        return false;
    if ((step->controller = cryo_settings_parse(text, strlen(text), &unused)))
        return step->controller->site.exempt;

    step->controller = cryo_settings_default(CRYO_MODE_AUDIT);
    slurm_info("cryo: job %u: the filter did not say what it allows, so the mode is audit; see "
               "`cryoctl doctor`",
               step->job_id);
    return false;
}
