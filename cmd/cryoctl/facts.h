/* For `init` and `doctor`: the facts about the cluster and this node. Gathering changes nothing. */
#ifndef CRYO_CRYOCTL_FACTS_H
#define CRYO_CRYOCTL_FACTS_H

#include "filter/cluster.h"
#include "io/gpu_probe.h"
#include "io/slurm_conf.h"
#include "placement/machine.h"

#define CRYO_FILTER_FILE "job_submit_cryo.so"
#define CRYO_SPANK_FILE "spank_cryo.so"

struct cryo_facts {
    /* From the command line. The names may be NULL. */
    const char *node_name;
    const char *topology;
    bool as_json;

    char conf_path[PATH_MAX];
    char *conf;                   /* slurm.conf, or NULL */
    char *running;                /* `scontrol show config`, or NULL if slurmctld does not answer */
    struct cryo_cluster *cluster; /* NULL likewise */
    char plugin_dir[PATH_MAX];    /* where the plugins that came with this cryoctl belong */

    char node[CRYO_NAME_SIZE];
    const struct cryo_shape *shape; /* this node's, or NULL if it is not a compute node */
    struct cryo_machine machine;    /* with no cores if hwloc failed */
    bool has_driver;                /* NVIDIA's driver is loaded and has a GPU */
};

/* Reads both commands' options. Returns -1 at their end, 'h' for --help, or '?' with an error. */
int cryo_facts_read_options(struct cryo_facts *facts, int argc, char **argv,
                            struct cryo_error *error);

/* Fails if there is neither a slurm.conf nor a controller, or if --node or --topology is wrong. */
int cryo_facts_gather(struct cryo_facts *facts, struct cryo_error *error);
void cryo_facts_free(struct cryo_facts *facts);

/* From slurm.conf, which is what the next start will use; else from the running controller. */
struct cryo_conf_text cryo_facts_value(const struct cryo_facts *facts, const char *key);

/* The path of a file beside slurm.conf, such as gres.conf; and that of plugstack.conf. */
struct cryo_conf_text cryo_facts_path(const struct cryo_facts *facts, const char *name);
struct cryo_conf_text cryo_facts_plugstack(const struct cryo_facts *facts);

/* Whether a partition takes its least loaded node first. */
bool cryo_partition_has_lln(const struct cryo_facts *facts, const char *partition);

/* Asks cryo-gpu-probe. On failure only the reading's `problem` is set. */
const struct cryo_gpu_reading *cryo_facts_gpus(const struct cryo_facts *facts, const char *library,
                                               double deadline_s);

#endif
