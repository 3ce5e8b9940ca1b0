/* The cache's public variables, and the reader of CRYO_ENV_TUNED. */
#include "protocol/variables.h"

const char *const cryo_cache_variables[] = {"CRYO_CACHE_DIR", "CRYOSPARC_SSD_PATH", NULL};

bool cryo_next_tuned(char **rest, const char **name, const char **value)
{
    char *item = strsep(rest, ",");

    *name = strsep(&item, "=");
    *value = item;
    return item != NULL;
}
