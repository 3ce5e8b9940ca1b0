/* The catalog says what a command's name is: a cryo-EM program, a launcher or harmless. */
#ifndef CRYO_APPS_CATALOG_H
#define CRYO_APPS_CATALOG_H

#include "apps/profile.h"

struct cryo_catalog;

/* The profiles must outlive the catalog. Returns NULL when out of memory. */
struct cryo_catalog *cryo_catalog_create(const struct cryo_profile *profiles, size_t count);
void cryo_catalog_destroy(struct cryo_catalog *catalog);

/*
 * Copies a site's harmless commands in, before any scan. The list is as in a profile. Returns -1
 * when out of memory, or if cryo_catalog_accepts rejects one.
 */
int cryo_catalog_add_harmless(struct cryo_catalog *catalog, const char *const *commands);

/* Whether command is valid in a profile. The hash table needs two characters before any *. */
bool cryo_catalog_accepts(const char *command);

#endif
