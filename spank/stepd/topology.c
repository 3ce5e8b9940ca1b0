#include "topology.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper.h"
#include "io/topology_cache.h"
#include "kill_helpers.h"

static const double HWLOC_DEADLINE_S = 20;
static const double DRIVER_DEADLINE_S = 3;

static int run_helper(struct cryo_node_topology *topology, const char *cache,
                      struct cryo_error *error)
{
    char program[PATH_MAX];
    const char *const argv[] = {program, cryo_step_node(), cache, NULL};
    struct cryo_child *helper = &topology->helper;
    struct cryo_error ignored;
    bool is_known = false;
    int status = 0;

    cryo_helper_path("cryo-machine", program);
    if (cryo_child_start(helper, argv, "", true, error) != 0)
        return -1;
    cryo_fail(error, "hwloc did not describe this machine in time");
    /* Lines that are no description are hwloc's warnings, or the cause of a failure. */
    for (const char *line = NULL;
         (line = cryo_child_line(helper, is_known ? DRIVER_DEADLINE_S : HWLOC_DEADLINE_S));) {
        if (*line == '{')
            is_known = cryo_machine_parse(line, &topology->machine);
        else
            cryo_fail(error, "%s", line);
    }
    if (helper->is_silent)
        (void)cryo_child_ends(helper, 1, &status, &ignored);
    return is_known ? 0 : -1;
}

int cryo_node_topology_load(struct cryo_node_topology *topology, const struct cryo_step *step,
                            struct cryo_error *error)
{
    const struct cryo_machine_key key = cryo_machine_key(cryo_step_slurm_conf());
    char cache[PATH_MAX] = "";

    if (!cryo_step_has_state_dir(step))
        return run_helper(topology, NULL, error);
    cryo_append(cache, sizeof cache, "%s/machine.%s", step->settings->state_dir, cryo_step_node());
    return cryo_machine_load(cache, &key, &topology->machine) ? 0
                                                              : run_helper(topology, cache, error);
}

/* slurmstepd may have reaped it, so its pid is used only while its socket shows that it lives. */
void cryo_node_topology_stop(struct cryo_node_topology *topology)
{
    struct cryo_child *helper = &topology->helper;
    struct pollfd gone = {.fd = helper->socket, .events = POLLRDHUP};

    if (helper->pid && poll(&gone, 1, 0) == 0) {
        slurm_info("cryo: the GPU driver has not answered cryo-machine, which is abandoned");
        cryo_kill_helpers(helper->pid);
        cryo_child_abandon(helper);
    }
    helper->pid = 0;
}
