#include "step.h"

#include <slurm/slurm.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"

/* Slurm does not promise this symbol, and without it the library must still load. */
extern slurm_conf_t slurm_conf __attribute__((weak));

const char *cryo_step_slurm_conf(void)
{
    const char *path = getenv("SLURM_CONF");

    return path ? path : &slurm_conf ? slurm_conf.slurm_conf : NULL;
}

struct cryo_step_variable cryo_step_getenv(spank_t spank, const char *name)
{
    struct cryo_step_variable value;

    if (spank_getenv(spank, name, value.text, sizeof value.text) != ESPANK_SUCCESS)
        value.text[0] = '\0';
    return value;
}

uint32_t cryo_step_item(spank_t spank, spank_item_t which, uint32_t otherwise)
{
    uint32_t value = 0;

    return spank_get_item(spank, which, &value) == ESPANK_SUCCESS ? value : otherwise;
}

const char *cryo_step_node(void)
{
    static char host[CRYO_NAME_SIZE];
    const char *name = getenv("SLURMD_NODENAME");

    if (!name && gethostname(host, sizeof host - 1) == 0)
        host[strcspn(host, ".")] = '\0';
    return name ? name : host;
}

bool cryo_step_shares_gpus(spank_t spank)
{
    return cryo_step_getenv(spank, "SLURM_SHARDS_ON_NODE").text[0] ||
           cryo_step_getenv(spank, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE").text[0];
}

struct cryo_guard cryo_step_guard(const struct cryo_step *step)
{
    if (step->audit)
        return (struct cryo_guard){CRYO_GUARD_WARN, 0};
    return step->options.gpu_busy.kind != CRYO_GUARD_UNSET ? step->options.gpu_busy
                                                           : step->rules->gpu_busy;
}

bool cryo_step_has_state_dir(const struct cryo_step *step)
{
    const char *directory = step->settings->state_dir;
    struct stat status;

    (void)mkdir(directory, 0755);
    if (lstat(directory, &status) == 0 && cryo_is_sole_directory(&status, geteuid()))
        return true;
    slurm_info("cryo: state_dir %s is not a directory that only slurmd can write", directory);
    return false;
}

void cryo_step_tell(struct cryo_step *step, const char *format, ...)
{
    char line[512];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    cryo_make_printable(line);
    if (strlen(step->messages) + strlen(line) + sizeof "cryo: \n" <= sizeof step->messages)
        cryo_append(step->messages, sizeof step->messages, "cryo: %s\n", line);
}

void cryo_step_free(struct cryo_step *step)
{
    cryo_settings_destroy(step->settings);
    cryo_settings_destroy(step->controller);
    *step = (struct cryo_step){0};
}
