/* Registers the --cryo-* options with Slurm, and keeps the values that were given. */
#include "options.h"

#include <stdio.h>

static struct cryo_options given;
static uint32_t given_mask; /* a bit for each entry of the table */

static int on_option(int index, const char *value, int remote)
{
    struct cryo_error error;

    if (cryo_option_set(&cryo_option_table[index], value, &given, &error) != 0) {
        slurm_error("cryo: %s", error.text);
        return remote ? 0 : -1;
    }
    given_mask |= 1U << index;
    return 0;
}

/* sbatch and salloc ignore a static spank_options table. Slurm copies what it is given. */
void cryo_spank_options_register(spank_t spank)
{
    for (int i = 0; cryo_option_table[i].name; i++) {
        const struct cryo_option *option = &cryo_option_table[i];
        struct spank_option offer = {.name = (char *)option->name,
                                     .arginfo = (char *)option->argument,
                                     .usage = (char *)option->help,
                                     .has_arg = option->argument != NULL,
                                     .val = i,
                                     .cb = on_option};

        if (spank_option_register(spank, &offer) != ESPANK_SUCCESS)
            slurm_error("cryo: cannot register --%s", option->name);
    }
}

const struct cryo_options *cryo_spank_options_given(void)
{
    return &given;
}

/* Before Slurm 24.05, --export=NONE or a list drops the copy that would have called on_option. */
void cryo_spank_options_collect(spank_t spank, struct cryo_options *options)
{
    for (int i = 0; cryo_option_table[i].name; i++) {
        char name[128];
        char value[CRYO_OPTION_VALUE_SIZE];

        snprintf(name, sizeof name, CRYO_INHERITED_OPTION_PREFIX "%s",
                 cryo_option_table[i].variable);
        if (!(given_mask & 1U << i) &&
            spank_getenv(spank, name, value, sizeof value) == ESPANK_SUCCESS)
            on_option(i, value, 1);
    }
    *options = given;
}
