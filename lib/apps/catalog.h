/* An index from a command's name to the profile, launcher or harmless command that it is. */
#ifndef CRYO_APPS_CATALOG_H
#define CRYO_APPS_CATALOG_H

#include "apps/profile.h"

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

#endif
