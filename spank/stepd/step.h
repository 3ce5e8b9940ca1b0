/* What is known of slurmstepd's step, and what Slurm can be asked about it. */
#ifndef CRYO_SPANK_STEP_H
#define CRYO_SPANK_STEP_H

#include <limits.h>
#include <slurm/spank.h>

#include "config/settings.h"

struct cryo_step {
    uint32_t job_id;
    uint32_t task_count; /* on this node */
    uid_t uid;
    gid_t gid;
    bool is_batch;
    bool is_covered;          /* by the batch step's watchdog */
    bool is_on_other_node;    /* than the one whose watchdog writes the job's report */
    char directory[PATH_MAX]; /* the working directory, from user_init on */

    struct cryo_settings *settings;     /* the node's own, and the only source of paths for root */
    struct cryo_settings *controller;   /* or NULL; the user can forge them */
    const struct cryo_rules *rules;     /* for a step of ours, `allowed` */
    struct cryo_rules allowed;          /* the node's, within what the controller allows */
    const struct cryo_profile *profile; /* NULL if the step is not ours */
    struct cryo_options options;
    char type[CRYO_NAME_SIZE];
    bool audit;
    bool uses_daemon;
    bool starts_ranks;
    bool sets_own_threads; /* its script sets a variable that the profile would set */
    bool maps_own_ranks;   /* with Open MPI's --map-by ...:PE=N, which implies binding */
    bool has_gpus_hidden;
    char cache[PATH_MAX]; /* empty if it has none */
    int cache_lock;

    /* Lines for the job's stderr and its report, each starting "cryo: " and ending in a newline. */
    char messages[2048];
};

void cryo_step_free(struct cryo_step *step);

void cryo_step_tell(struct cryo_step *step, const char *format, ...) CRYO_PRINTF(2, 3);

/* A variable of the job, which its user controls. Empty if it is unset or too long. */
struct cryo_step_variable {
    char text[256];
};
struct cryo_step_variable cryo_step_getenv(spank_t spank, const char *name);

/* One of the items that are a uint32_t. */
uint32_t cryo_step_item(spank_t spank, spank_item_t which, uint32_t otherwise);

/* This node's name in slurm.conf, from slurmd and not from the job. */
const char *cryo_step_node(void);

/* Whether it has a shard or MPS, and so shares GPUs by design. */
bool cryo_step_shares_gpus(spank_t spank);

/* The job's choice, else the site's; only `warn` in audit mode. */
struct cryo_guard cryo_step_guard(const struct cryo_step *step);

/* Creates state_dir if need be, and checks that only slurmd can write there. */
bool cryo_step_has_state_dir(const struct cryo_step *step);

/* The slurm.conf that this slurmstepd runs with, or NULL. */
const char *cryo_step_slurm_conf(void);

#endif
