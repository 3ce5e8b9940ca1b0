/* Sends `cryo-gpu-probe --serve` a byte for each reading, and parses the line that comes back. */
#include "io/gpu_probe.h"

#include <sys/socket.h>

#include "io/await.h"
#include "util/units.h"

void cryo_probe_stop(struct cryo_probe *probe)
{
    cryo_child_abandon(&probe->child);
    probe->asked_s = 0;
}

static int ask(struct cryo_probe *probe, struct cryo_error *error)
{
    const char *const argv[] = {probe->program, "--serve", "--library", probe->library, NULL};

    /* It inherits our blocked signals, since Slurm may send it those meant for the job. */
    if (!probe->child.pid && cryo_child_start(&probe->child, argv, NULL, true, error) != 0)
        return -1;
    if (probe->asked_s == 0) {
        probe->asked_s = cryo_now_s();
        (void)send(probe->child.socket, "\n", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    return 0;
}

enum cryo_probe_answer cryo_probe_read(struct cryo_probe *probe, double wait_s,
                                       struct cryo_gpu_reading *reading)
{
    struct cryo_error error = {"cryo-gpu-probe has ended"};
    const bool is_asked = ask(probe, &error) == 0;
    const double due_s = probe->asked_s + probe->deadline_s;
    const double until_s = CRYO_MIN(cryo_now_s() + wait_s, due_s);
    const char *line = NULL;

    /* NVML itself sometimes prints a warning. */
    while (is_asked && (line = cryo_child_line(&probe->child, until_s - cryo_now_s()))) {
        if (cryo_gpu_reading_parse(line, reading)) {
            probe->asked_s = 0;
            return CRYO_PROBE_ANSWERED;
        }
        cryo_fail(&error, "%s", line);
        if (cryo_now_s() >= until_s)
            break;
    }

    const bool is_running = is_asked && !probe->child.is_silent;
    const bool may_answer = is_running && cryo_now_s() < due_s;
    if (may_answer)
        cryo_fail(&error, "NVML is slow to answer");
    else if (is_running)
        cryo_fail(&error, "NVML did not answer within %s",
                  cryo_show_duration(probe->deadline_s).text);
    reading->count = 0;
    cryo_copy(reading->problem, sizeof reading->problem, error.text);
    cryo_make_printable(reading->problem);
    if (may_answer)
        return CRYO_PROBE_NOT_YET;
    cryo_probe_stop(probe);
    return CRYO_PROBE_FAILED;
}
