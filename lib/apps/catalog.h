/* An index from a command's name to the profile, launcher or harmless command that it is. */
#ifndef CRYO_APPS_CATALOG_H
#define CRYO_APPS_CATALOG_H

#include "apps/harmless.h"
#include "apps/launcher.h"
#include "apps/profile.h"

/* When several entries match a command, the earliest role wins. */
enum cryo_role {
    CRYO_ROLE_IGNORED,
    CRYO_ROLE_SERVER,
    CRYO_ROLE_RANKED,
    CRYO_ROLE_THREADED,
    CRYO_ROLE_LAUNCHER,
    CRYO_ROLE_HARMLESS,
};

/* Its role says which of profile, launcher and harmless is set. */
struct cryo_entry {
    char *pattern;
    size_t literal_length; /* of the pattern, up to its first * */
    char *subcommands;     /* parted by spaces, or NULL for any */
    enum cryo_role role;
    bool is_loose; /* a site's wrapper may match it too */
    const struct cryo_profile *profile;
    const struct cryo_launcher *launcher;
    const struct cryo_harmless *harmless;
    struct cryo_entry *next;
};

struct cryo_catalog;

/* The profiles must outlive the catalog. Returns NULL when out of memory. */
struct cryo_catalog *cryo_catalog_create(const struct cryo_profile *profiles, size_t count);
void cryo_catalog_destroy(struct cryo_catalog *catalog);

/*
 * Adds a site's harmless commands, before any scan. They are written as in a profile, and copied.
 * The list ends with NULL, and may be NULL. Returns -1 when out of memory, or for a command that
 * cryo_catalog_accepts does not.
 */
int cryo_catalog_add_harmless(struct cryo_catalog *catalog, const char *const *commands);

/* Whether command can be listed in a profile. The index needs two fixed characters. */
bool cryo_catalog_accepts(const char *command);

struct cryo_match {
    const struct cryo_entry *entry; /* or NULL */
    bool is_proof;                  /* the name is a real program's, and not only like one */
    bool is_known_name;             /* if only with another subcommand */
};

/* name is a file name, which need not be terminated. The subcommand "-" stands for none. */
struct cryo_match cryo_catalog_match(const struct cryo_catalog *catalog, struct cryo_budget *budget,
                                     struct cryo_word name, struct cryo_word subcommand);

/* Whether text matches a pattern in which * stands for any text. */
bool cryo_pattern_matches(struct cryo_budget *budget, const char *pattern, const char *text,
                          size_t length);

#endif
