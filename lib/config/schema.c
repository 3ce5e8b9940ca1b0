#include "config/schema.h"

#define KEY_AS(name, type, member, kind)                                                           \
    {                                                                                              \
        name, offsetof(struct type, member), &CRYO_VALUE_##kind, NULL, NULL                        \
    }
#define KEY(type, member, kind) KEY_AS(#member, type, member, kind)
#define MAP_AS(name, type, member, section)                                                        \
    {                                                                                              \
        name, offsetof(struct type, member), NULL, &(section), NULL                                \
    }
#define MAP(type, member, section) MAP_AS(#member, type, member, section)
#define THRESHOLD(member) KEY_AS(#member, cryo_rules, thresholds.member, PERCENT)
#define KEYS(...) ((const struct cryo_key[]){__VA_ARGS__, {0}})

static const struct cryo_section job_type = {
    .size = sizeof(struct cryo_job_type),
    .keys = KEYS(KEY(cryo_job_type, cpus_per_gpu, COUNT), KEY(cryo_job_type, cpus, COUNT),
                 KEY_AS("min_mem", cryo_job_type, min_mem_mb, SIZE)),
};

static const struct cryo_section gpu_type = {
    .size = sizeof(struct cryo_gpu_type),
    .keys = KEYS(KEY_AS("vram", cryo_gpu_type, vram_mb, VRAM)),
};

static const struct cryo_section cache = {
    .size = sizeof(struct cryo_cache_places),
    .keys =
        KEYS(KEY(cryo_cache_places, ssd, PATH_OR_OFF), KEY(cryo_cache_places, ram, PATH_OR_OFF)),
};

static const struct cryo_section app = {
    .size = sizeof(struct cryo_profile),
    .keys =
        KEYS(KEY(cryo_profile, programs, COMMANDS), KEY(cryo_profile, ranked_programs, COMMANDS),
             KEY(cryo_profile, servers, COMMANDS), KEY(cryo_profile, ignored, COMMANDS),
             KEY(cryo_profile, thread_flags, OPTIONS), KEY(cryo_profile, idle_types, TYPES),
             KEY(cryo_profile, heartbeats, PHRASES), KEY(cryo_profile, always_threaded, FLAG),
             KEY(cryo_profile, may_wait, FLAG), KEY(cryo_profile, no_huge_pages, FLAG),
             KEY(cryo_profile, thread_variables, VARIABLES)),
};

static void start_partition(void *item, const struct cryo_settings *settings)
{
    struct cryo_rules *rules = item;

    *rules = settings->site;
    rules->job_types = rules->gpu_types = (struct cryo_named){0};
}

static const struct cryo_section site_rules = {
    .size = sizeof(struct cryo_rules),
    .start = start_partition,
    .keys = KEYS(KEY(cryo_rules, mode, MODE), KEY(cryo_rules, exempt, FLAG),
                 KEY(cryo_rules, exempt_users, WORDS), KEY(cryo_rules, app, NAME),
                 KEY(cryo_rules, allow_opt_out, FLAG), KEY(cryo_rules, allow_multi_node, FLAG),
                 KEY(cryo_rules, floor, RATIO), KEY(cryo_rules, ceiling, CEILING),
                 KEY(cryo_rules, cpus_per_gpu_limit, RATIO), KEY(cryo_rules, cpu_jobs_to, NAME),
                 KEY_AS("stall", cryo_rules, stall_s, STALL), KEY(cryo_rules, on_stall, ACTION),
                 KEY(cryo_rules, gpu_busy, GUARD), KEY(cryo_rules, requeue_limit, COUNT),
                 KEY(cryo_rules, notify, PATH_OR_OFF), KEY(cryo_rules, trace, FLAG),
                 THRESHOLD(idle_cpu_percent), THRESHOLD(idle_gpu_percent),
                 THRESHOLD(starved_percent), THRESHOLD(thrashing_percent),
                 MAP(cryo_rules, job_types, job_type), MAP(cryo_rules, gpu_types, gpu_type)),
};

static void start_settings(void *item, const struct cryo_settings *unused)
{
    struct cryo_settings *settings = item;

    (void)unused;
    settings->state_dir = "/run/slurm-cryo";
    settings->cache.ram = "/dev/shm";
    settings->gpu_deadline_s = 10;
    settings->site = (struct cryo_rules){
        .mode = CRYO_MODE_ENFORCE,
        .allow_multi_node = true,
        .allow_opt_out = true,
        .floor = 4,
        .ceiling = CRYO_RATIO_SHARE,
        .cpus_per_gpu_limit = CRYO_RATIO_OFF,
        .stall_s = 15 * 60,
        .on_stall = {CRYO_ACTION_WARN, 0},
        .gpu_busy = {CRYO_GUARD_WARN, 0},
        .requeue_limit = 2,
        .thresholds = {.idle_cpu_percent = 2,
                       .idle_gpu_percent = 1,
                       .starved_percent = 60,
                       .thrashing_percent = 25},
    };
}

/* Keys are read in this order, so partitions, which inherit the site's rules, come after them. */
const struct cryo_section cryo_settings_section = {
    .size = sizeof(struct cryo_settings),
    .start = start_settings,
    .also = &site_rules,
    .keys = KEYS(KEY(cryo_settings, state_dir, PATH), KEY(cryo_settings, nvml_library, PATH),
                 KEY_AS("gpu_deadline", cryo_settings, gpu_deadline_s, DURATION),
                 {"cache", offsetof(struct cryo_settings, cache), .members = &cache},
                 KEY(cryo_settings, exempt_partitions, WORDS),
                 KEY(cryo_settings, harmless_commands, COMMANDS), MAP(cryo_settings, apps, app),
                 MAP(cryo_settings, partitions, site_rules)),
};

static json_t *show_section(const struct cryo_section *section, const char *item)
{
    json_t *object = section->also ? show_section(section->also, item) : json_object();

    for (const struct cryo_key *key = section->keys; key->name; key++) {
        const void *field = item + key->offset;
        const struct cryo_named *named = key->items ? field : NULL;
        json_t *value = named          ? (named->count ? json_object() : NULL)
                        : key->members ? show_section(key->members, field)
                                       : key->kind->show(field);

        for (size_t i = 0; named && i < named->count; i++) {
            const void *member = (const char *)named->items + i * key->items->size;

            json_object_set_new(value, *(const char *const *)member,
                                show_section(key->items, member));
        }
        if (value)
            json_object_set_new(object, key->name, value);
    }
    return object;
}

json_t *cryo_settings_to_json(const struct cryo_settings *settings)
{
    return show_section(&cryo_settings_section, (const char *)settings);
}
