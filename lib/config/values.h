/* The kinds of value that a key of cryo.json can have. */
#ifndef CRYO_CONFIG_VALUES_H
#define CRYO_CONFIG_VALUES_H

#include "config/settings.h"

/* How it is read into a field, and written back. */
struct cryo_value_kind {
    const char *accepted;
    bool (*read)(const json_t *value, void *field, struct cryo_settings *owner);
    json_t *(*show)(const void *field); /* NULL if the field is not set */
};

extern const struct cryo_value_kind CRYO_VALUE_MODE;
extern const struct cryo_value_kind CRYO_VALUE_FLAG;
extern const struct cryo_value_kind CRYO_VALUE_NAME;
extern const struct cryo_value_kind CRYO_VALUE_PATH;
extern const struct cryo_value_kind CRYO_VALUE_PATH_OR_OFF;
extern const struct cryo_value_kind CRYO_VALUE_GUARD;
extern const struct cryo_value_kind CRYO_VALUE_DURATION;
extern const struct cryo_value_kind CRYO_VALUE_PHRASES;
extern const struct cryo_value_kind CRYO_VALUE_COUNT;
extern const struct cryo_value_kind CRYO_VALUE_RATIO;
extern const struct cryo_value_kind CRYO_VALUE_CEILING;
extern const struct cryo_value_kind CRYO_VALUE_SIZE;
extern const struct cryo_value_kind CRYO_VALUE_VRAM;
extern const struct cryo_value_kind CRYO_VALUE_STALL;
extern const struct cryo_value_kind CRYO_VALUE_ACTION;
extern const struct cryo_value_kind CRYO_VALUE_PERCENT;
extern const struct cryo_value_kind CRYO_VALUE_WORDS;
extern const struct cryo_value_kind CRYO_VALUE_TYPES;
extern const struct cryo_value_kind CRYO_VALUE_VARIABLES;
extern const struct cryo_value_kind CRYO_VALUE_OPTIONS;
extern const struct cryo_value_kind CRYO_VALUE_COMMANDS;

/* Whether a valid value is a bare number that was probably meant in another unit than it has. */
bool cryo_value_lacks_unit(const struct cryo_value_kind *kind, const json_t *value,
                           struct cryo_error *advice);

#endif
