/* Reads the filter's notes of the variables that it changed. */
#include "undo.h"

#include <stdlib.h>

#include "config/options.h"

/* The variable's original value, if the filter changed it to `value`; or NULL. Unset is "". */
static const char *original_of(const char *name, const char *value)
{
    char note_name[128] = CRYO_ENV_UNDO;

    cryo_join(note_name, sizeof note_name, name);

    const char *note = getenv(note_name);
    const char *rest = note ? cryo_after(note, value ? value : "") : NULL;
    return rest ? cryo_after(rest, "|") : NULL;
}

bool cryo_filter_set(const char *name, const char *value)
{
    return original_of(name, value) != NULL;
}

void cryo_undo(const char *name)
{
    const char *original = original_of(name, getenv(name));

    if (original && *original)
        setenv(name, original, 1);
    else if (original)
        unsetenv(name);
}
