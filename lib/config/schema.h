/* The keys of cryo.json. Reading, checking and showing the settings all come from these tables. */
#ifndef CRYO_CONFIG_SCHEMA_H
#define CRYO_CONFIG_SCHEMA_H

#include "config/values.h"

struct cryo_section;

/* One of: a value, a map from names to sections (a struct cryo_named), or a section. */
struct cryo_key {
    const char *name;
    size_t offset;
    const struct cryo_value_kind *kind;
    const struct cryo_section *items;
    const struct cryo_section *members;
};

struct cryo_section {
    size_t size;
    const struct cryo_key *keys;     /* ends with an entry whose name is NULL */
    const struct cryo_section *also; /* more keys, for the struct at the start of this one */
    void (*start)(void *item, const struct cryo_settings *settings); /* gives defaults, or NULL */
};

extern const struct cryo_section cryo_settings_section;

#endif
