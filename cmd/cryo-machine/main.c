/*
 * cryo-machine NODE [CACHE]: prints the node's cores and GPUs as a line of JSON, for slurmstepd.
 * It runs as root. A fuller line follows once it has asked the driver and slurmctld, which can
 * hang.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/child.h"
#include "io/hwloc_topology.h"
#include "io/nvidia_driver.h"
#include "io/topology_cache.h"
#include "slurm/key_value.h"

static const double SLURM_DEADLINE_S = 10;

/* Sets slurm_has_gpus. Returns false if scontrol gave no answer. */
static bool ask_slurm(const char *node, struct cryo_machine *machine)
{
    static const char scontrol[] = CRYO_SLURM_BINDIR "/scontrol";
    const char *const argv[] = {scontrol, "--oneliner", "--all", "show", "node", node, NULL};
    struct cryo_child child = {0};
    struct cryo_error error;
    const char *line = cryo_child_start(&child, argv, "", false, &error) == 0
                           ? cryo_child_line(&child, SLURM_DEADLINE_S)
                           : NULL;
    const char *gres = line ? cryo_find_value(line, "Gres") : NULL;

    for (const char *at = gres ? gres : ""; *at && *at != ' '; at += *at == ',') {
        machine->slurm_has_gpus |= cryo_after(at, "gpu:") != NULL;
        at += strcspn(at, ", ");
    }
    cryo_child_abandon(&child);
    return gres != NULL;
}

static void print_and_save(const struct cryo_machine *machine, const char *cache,
                           const struct cryo_topology_cache_key *key, bool is_complete)
{
    char *line = cryo_machine_write(machine);

    if (!line)
        return;
    if (cache)
        cryo_topology_cache_save(cache, key, line, is_complete);
    puts(line);
    fflush(stdout);
    free(line);
}

int main(int argc, char **argv)
{
    static struct cryo_machine machine;
    struct cryo_error error;

    if (argc < 2 || argc > 3 || argv[1][0] == '-') {
        fputs("cryo: cryo-machine " CRYO_VERSION
              " is started by spank_cryo.so; try `cryoctl place`\n",
              stderr);
        return 2;
    }

    const struct cryo_topology_cache_key key = cryo_topology_cache_key(getenv("SLURM_CONF"));
    signal(SIGPIPE, SIG_IGN);
    if (cryo_hwloc_read(NULL, &machine, &error) != 0) {
        puts(error.text);
        return 1;
    }
    cryo_driver_list(&machine);
    print_and_save(&machine, argv[2], &key, machine.gpu_count == 0);
    if (machine.gpu_count == 0)
        return 0;
    cryo_driver_identify(&machine);

    const bool has_answer = ask_slurm(argv[1], &machine);
    print_and_save(&machine, argv[2], &key, has_answer);
    return 0;
}
