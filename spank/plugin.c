/*
 * The SPANK entry points, which only dispatch. On a node they all return success: in a batch step
 * a failure would drain the node.
 */
#pragma GCC visibility push(default)
#include <slurm/spank.h>
SPANK_PLUGIN(cryo, 1)
#pragma GCC visibility pop

#include "client.h"
#include "loader.h"
#include "options.h"
#include "step_size.h"

/* NULL outside slurmstepd, and where its library cannot be loaded. */
static const struct cryo_stepd_hooks *stepd;

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    const spank_context_t context = spank_context();

    (void)argc;
    (void)argv;
    if (context == S_CTX_ALLOCATOR)
        cryo_client_forget_parent_job();
    if (context == S_CTX_LOCAL)
        cryo_client_start_srun();
    if (context == S_CTX_REMOTE)
        stepd = cryo_stepd_load();
    if (stepd)
        stepd->offer_options(spank);
    else if (context == S_CTX_ALLOCATOR || context == S_CTX_LOCAL || context == S_CTX_REMOTE)
        cryo_spank_options_register(spank);
    return 0;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    if (stepd)
        stepd->prepare(spank, argc, argv);
    else
        cryo_step_size_after_options();
    return 0;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    cryo_client_note_binding(spank);
    cryo_client_check_step();
    return 0;
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    (void)spank;
    (void)argc;
    (void)argv;
    if (stepd)
        stepd->in_directory();
    return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (stepd)
        stepd->task_forked(spank);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (stepd)
        stepd->in_task(spank);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (stepd)
        stepd->task_ended(spank);
    return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    (void)spank;
    (void)argc;
    (void)argv;
    if (stepd)
        stepd->finish();
    return 0;
}
