#include "loader.h"

#include <dlfcn.h>
#include <slurm/slurm.h>

#include "install_path.h"
#include "util/base.h"

#define LEFT_ALONE "cryo: steps on this node are neither bound nor watched: "

const struct cryo_stepd_hooks *cryo_stepd_load(void)
{
    char path[PATH_MAX];

    cryo_path_from_plugin(CRYO_STEPD_FILE, path);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct cryo_stepd_hooks *hooks = library ? dlsym(library, CRYO_STEPD_SYMBOL) : NULL;
    if (!hooks) {
        slurm_error(LEFT_ALONE "%s", dlerror());
        return NULL;
    }
    if (!cryo_equal(hooks->version, CRYO_VERSION) || hooks->slurm_version != SLURM_VERSION_NUMBER) {
        slurm_error(LEFT_ALONE "%s is from another build; install slurm-cryo again", path);
        return NULL;
    }
    return hooks;
}
