/*
 * usage: client COUNT SEED
 * Submits a mix of held jobs, and prints the id of each that is accepted. A job's name is the
 * CPUs that it should then have. It tries again while slurmctld is down.
 */
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(23, 11, 0)
#define GPUS(count) "gres:gpu:" #count
#else
#define GPUS(count) "gres/gpu:" #count
#endif

#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(26, 5, 0)
#define JOB_ID(response) (response)->job_id
#else
#define JOB_ID(response) (response)->step_id.job_id
#endif

enum {
    MAX_TRIES = 600
};

static const struct kind {
    const char *name; /* NULL if it must be refused */
    const char *script;
    const char *gpus;
    const char *option;
    uint32_t tasks;
    uint16_t cpus_per_task;
} KINDS[] = {
    {"20", "cryosparcw run --project P1 --job J1 >job.log", GPUS(4), NULL, 24, NO_VAL16},
    {"8", "W=/opt/bin/cryosparcw\n$W run", GPUS(2), "_SLURM_SPANK_OPTION_cryo_cryo_type=refine", 1,
     2},
    {"5", "srun cryosparcw run", GPUS(1), "_SLURM_SPANK_OPTION_cryo_cryo_cache=ram:1G", 6,
     NO_VAL16},
    {"20", "srun `which relion_refine_mpi` --gpu \"\"", GPUS(4), NULL, 5, 6},
    {"20", "cryodrgn analyze out 9", NULL, "_SLURM_SPANK_OPTION_cryo_cryo_explain=", 30, NO_VAL16},
    {"24", "simulate # cryosparcw run", GPUS(4), NULL, 24, NO_VAL16},
    {"3", "cat <<END\nrelion_refine\nEND", NULL, NULL, 3, NO_VAL16},
    {NULL, "cryosparcw run", GPUS(8), NULL, 1, NO_VAL16},
};

static int submit(const struct kind *kind)
{
    static char *environment[] = {"HOME=/tmp", "SLURM_NTASKS=24", "PATH=/usr/bin:/bin", NULL};
    submit_response_msg_t *response = NULL;
    job_desc_msg_t job;
    char script[256];

    snprintf(script, sizeof script, "#!/bin/sh\n%s\n", kind->script);
    slurm_init_job_desc_msg(&job);
    job.name = (char *)(kind->name ? kind->name : "refused");
    job.script = script;
    job.work_dir = "/tmp";
    job.user_id = getuid();
    job.group_id = getgid();
    job.priority = 0;
    job.num_tasks = kind->tasks;
    job.cpus_per_task = kind->cpus_per_task;
    job.min_cpus = kind->tasks * (kind->cpus_per_task == NO_VAL16 ? 1 : kind->cpus_per_task);
    job.bitflags |= JOB_NTASKS_SET;
    job.tres_per_node = (char *)kind->gpus;
    job.environment = environment;
    job.env_size = 3;
    job.spank_job_env = (char **)&kind->option;
    job.spank_job_env_size = kind->option != NULL;
    if (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS)
        return errno;
    printf("%u\n", JOB_ID(response));
    slurm_free_submit_response_response_msg(response);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;

    const long seed = strtol(argv[2], NULL, 10);
    slurm_init(NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        const struct kind *kind = &KINDS[(size_t)(seed + left) % (sizeof KINDS / sizeof *KINDS)];
        int failure = 0;

        for (int tries = 0; (failure = submit(kind)) != 0; tries++, usleep(100000)) {
            if (!kind->name && failure == ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE)
                break;
            if (tries == MAX_TRIES) {
                fprintf(stderr, "client: %s: %s\n", kind->script, slurm_strerror(failure));
                return 1;
            }
        }
    }
    return 0;
}
