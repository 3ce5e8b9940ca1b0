/*
 * The SPANK entry points, which only dispatch. On a node they all return success: in a batch step
 * a failure would drain the node.
 */
#pragma GCC visibility push(default)
#include <slurm/spank.h>
SPANK_PLUGIN(cryo, 1)
#pragma GCC visibility pop
#pragma GCC diagnostic ignored "-Wunused-parameter" /* Slurm sets these signatures */

#include <dlfcn.h>
#include <slurm/slurm.h>

#include "client.h"
#include "install_path.h"
#include "options.h"
#include "step_size.h"
#include "stepd/hooks.h"

#define LEFT_ALONE "cryo: steps on this node are neither bound nor watched: "

/* NULL outside slurmstepd, and where its library cannot be loaded. */
static const struct cryo_stepd_hooks *stepd;

static void load_stepd_library(void)
{
    char path[PATH_MAX];

    cryo_path_from_plugin(CRYO_STEPD_FILE, path);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct cryo_stepd_hooks *hooks = library ? dlsym(library, CRYO_STEPD_SYMBOL) : NULL;
    if (!hooks)
        slurm_error(LEFT_ALONE "%s", dlerror());
    else if (!cryo_equal(hooks->version, CRYO_VERSION) ||
             hooks->slurm_version != SLURM_VERSION_NUMBER)
        slurm_error(LEFT_ALONE "%s is from another build; install slurm-cryo again", path);
    else
        stepd = hooks;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    const spank_context_t context = spank_context();

    if (context == S_CTX_ALLOCATOR)
        cryo_client_forget_parent_job();
    if (context == S_CTX_LOCAL)
        cryo_client_start_srun();
    if (context == S_CTX_REMOTE)
        load_stepd_library();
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
    cryo_client_note_binding(spank);
    cryo_client_check_step();
    return 0;
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
    if (stepd)
        stepd->in_directory();
    return 0;
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    if (stepd)
        stepd->task_forked(spank);
    return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    if (stepd)
        stepd->in_task(spank);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    if (stepd)
        stepd->task_ended(spank);
    return 0;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    if (stepd)
        stepd->finish();
    return 0;
}
