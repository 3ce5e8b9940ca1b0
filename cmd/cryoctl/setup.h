/* What `init` and `doctor` know of the cluster and of this node. Gathering it changes nothing. */
#ifndef CRYO_CRYOCTL_SETUP_H
#define CRYO_CRYOCTL_SETUP_H

#include <limits.h>

#include "filter/cluster.h"
#include "gpu/reading.h"
#include "io/slurm_conf.h"
#include "placement/machine.h"

#define CRYO_FILTER_FILE "job_submit_cryo.so"
#define CRYO_SPANK_FILE "spank_cryo.so"

struct cryo_setup {
    /* Set these two first; each may be NULL. */
    const char *node_name;
    const char *topology;

    char conf_path[PATH_MAX];
    char *conf;                   /* slurm.conf, or NULL */
    char *running;                /* `scontrol show config`, or NULL if slurmctld does not answer */
    struct cryo_cluster *cluster; /* NULL likewise */
    char own_plugins[PATH_MAX];   /* where the plugins that came with this cryoctl belong */

    char node[CRYO_NAME_SIZE];
    const struct cryo_shape *shape; /* this node's, or NULL if it is not one */
    struct cryo_machine machine;    /* with no cores if hwloc failed */
    bool has_driver;                /* NVIDIA's, holding a GPU */
};

/* As cryo_next_option, for both commands. It keeps --node and --topology; --json gives 'j'. */
int cryo_setup_option(struct cryo_setup *setup, int argc, char **argv, struct cryo_error *error);

/* Fails only if there is neither a slurm.conf nor a controller, or if a name that was set is wrong.
 */
int cryo_setup_gather(struct cryo_setup *setup, struct cryo_error *error);
void cryo_setup_free(struct cryo_setup *setup);

/* From slurm.conf, which is what the next start will use; else from the running controller. */
struct cryo_conf_text cryo_setup_value(const struct cryo_setup *setup, const char *key);

/* A file such as gres.conf, from beside slurm.conf. */
struct cryo_conf_text cryo_setup_path(const struct cryo_setup *setup, const char *name);
struct cryo_conf_text cryo_setup_plugstack(const struct cryo_setup *setup);

/* Whether a partition takes its least loaded node first. */
bool cryo_setup_spreads(const struct cryo_setup *setup, const char *partition);

/* Asks cryo-gpu-probe. On failure the reading holds only a problem. */
const struct cryo_gpu_reading *cryo_setup_gpus(const struct cryo_setup *setup, const char *library,
                                               double deadline_s);

/* The number of a GPU's /dev/nvidiaN, or its place in PCI order if the driver has not said. */
unsigned cryo_setup_device(const struct cryo_setup *setup, uint32_t gpu);

#endif
