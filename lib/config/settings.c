/* Owns the settings' memory, and looks things up. schema.c lists the keys; parse.c reads them. */
#include "config/settings.h"

#include <strings.h>

#include "util/array.h"

const char *cryo_mode_name(enum cryo_mode mode)
{
    return mode == CRYO_MODE_AUDIT ? "audit" : "enforce";
}

void cryo_settings_destroy(struct cryo_settings *settings)
{
    if (!settings)
        return;
    cryo_catalog_destroy(settings->catalog);
    for (size_t i = 0; i < settings->block_count; i++)
        free(settings->blocks[i]);
    free(settings->blocks);
    free(settings->users);
    json_decref(settings->document);
    free(settings);
}

void *cryo_settings_allocate(struct cryo_settings *settings, size_t count, size_t size)
{
    void **blocks = cryo_grow(settings->blocks, settings->block_count, sizeof *blocks);

    if (!blocks)
        return NULL;
    settings->blocks = blocks;
    return blocks[settings->block_count++] = calloc(count ? count : 1, size);
}

const char *cryo_settings_strdup(struct cryo_settings *settings, const char *text)
{
    char *copy = cryo_settings_allocate(settings, strlen(text) + 1, 1);

    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

void cryo_settings_warn(struct cryo_settings *settings, const char *text)
{
    if (settings->warning_count < CRYO_COUNT(settings->warnings) &&
        (text = cryo_settings_strdup(settings, text)))
        settings->warnings[settings->warning_count++] = text;
}

static int add_to_hash(const char *text, size_t length, void *hash)
{
    *(uint64_t *)hash = cryo_hash(*(uint64_t *)hash, text, length);
    return 0;
}

struct cryo_shown cryo_settings_fingerprint(const struct cryo_settings *settings)
{
    uint64_t hash = cryo_hash_byte(CRYO_HASH_START, (char)settings->site.mode);

    (void)json_dump_callback(settings->document, add_to_hash, &hash, JSON_COMPACT | JSON_SORT_KEYS);
    return cryo_show_count(hash);
}

/* An exact match wins; else case is ignored, as people write A6000 for a6000. */
void *cryo_named_find(const struct cryo_named *named, size_t item_size, const char *name)
{
    void *loose = NULL;

    for (size_t i = 0; name && i < named->count; i++) {
        void *item = (char *)named->items + i * item_size;
        const char *item_name = *(const char **)item;

        if (strcasecmp(item_name, name) != 0)
            continue;
        if (strcmp(item_name, name) == 0)
            return item;
        loose = item;
    }
    return loose;
}

const struct cryo_rules *cryo_settings_rules(const struct cryo_settings *settings,
                                             const char *partition)
{
    const struct cryo_rules *rules =
        cryo_named_find(&settings->partitions, sizeof *rules, partition);

    return rules ? rules : &settings->site;
}

const struct cryo_profile *cryo_settings_app(const struct cryo_settings *settings, const char *name)
{
    return cryo_named_find(&settings->apps, sizeof(struct cryo_profile), name);
}

bool cryo_settings_exempt(const struct cryo_settings *settings, const char *partition, uid_t uid)
{
    const struct cryo_rules *rules = cryo_settings_rules(settings, partition);

    if (rules->exempt || (partition && cryo_names_have(settings->exempt_partitions, partition)))
        return true;
    for (size_t i = 0; i < settings->user_count; i++)
        if (settings->users[i].uid == uid &&
            (cryo_names_have(rules->exempt_users, settings->users[i].name) ||
             cryo_names_have(settings->site.exempt_users, settings->users[i].name)))
            return true;
    return false;
}

const struct cryo_job_type *cryo_settings_job_type(const struct cryo_settings *settings,
                                                   const struct cryo_rules *rules, const char *type)
{
    const struct cryo_job_type *found = cryo_named_find(&rules->job_types, sizeof *found, type);

    return found ? found : cryo_named_find(&settings->site.job_types, sizeof *found, type);
}

/* A MIG type carries its memory in its name: 2g.10gb, a100_3g.20gb. */
static uint64_t mig_vram_mb(const char *gpu_type)
{
    const char *size = strstr(gpu_type, "g.");
    char *unit = NULL;
    const unsigned long gb = size ? strtoul(size + 2, &unit, 10) : 0;

    return gb && strncmp(unit, "gb", 2) == 0 ? cryo_times(gb, 1024) : 0;
}

uint64_t cryo_settings_vram_mb(const struct cryo_settings *settings, const struct cryo_rules *rules,
                               const char *gpu_type)
{
    const char *name = *gpu_type ? gpu_type : "untyped";
    const struct cryo_gpu_type *found = cryo_named_find(&rules->gpu_types, sizeof *found, name);

    if (!found)
        found = cryo_named_find(&settings->site.gpu_types, sizeof *found, name);
    return found ? found->vram_mb : mig_vram_mb(gpu_type);
}
