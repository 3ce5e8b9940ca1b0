/* The keys of cryo.json. Reading, checking and showing the settings all come from these tables. */
#ifndef CRYO_CONFIG_SCHEMA_H
#define CRYO_CONFIG_SCHEMA_H

#include "config/settings.h"

/* A key holds one of three things, so one of the last three members is set. */
struct cryo_key {
    const char *name;
    size_t offset;
    const struct cryo_value_kind *kind; /* a value */
    const struct cryo_section *items;   /* an object of named sections, in a struct cryo_named */
    const struct cryo_section *members; /* one section */
};

struct cryo_section {
    size_t size;                     /* of one item, where there are several under names */
    const struct cryo_key *keys;     /* ends with an entry whose name is NULL */
    const struct cryo_section *also; /* more keys, for the struct at the start of this one */
    bool inherits_site; /* it is a struct cryo_rules, and starts as a copy of the site's */
};

extern const struct cryo_section cryo_settings_section;
extern const struct cryo_settings cryo_default_settings;

/*
 * Reads a key's value into field. Returns NULL, or the accepted forms if the value is not valid.
 * Sets warning if the value is a bare number that was probably meant in another unit.
 */
const char *cryo_key_read(const struct cryo_key *key, const json_t *json, void *field,
                          struct cryo_settings *settings, struct cryo_error *warning);

#endif
