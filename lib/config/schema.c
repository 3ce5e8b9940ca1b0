#include "config/schema.h"

#define KEY(name, type, member, kind)                                                              \
    {                                                                                              \
        name, offsetof(struct type, member), &CRYO_VALUE_##kind, NULL, NULL                        \
    }
#define MAP(name, type, member, section)                                                           \
    {                                                                                              \
        name, offsetof(struct type, member), NULL, &(section), NULL                                \
    }
#define KEYS(...) ((const struct cryo_key[]){__VA_ARGS__, {0}})

static const struct cryo_section job_type = {
    .size = sizeof(struct cryo_job_type),
    .keys = KEYS(KEY("cpus_per_gpu", cryo_job_type, cpus_per_gpu, COUNT),
                 KEY("cpus", cryo_job_type, cpus, COUNT),
                 KEY("min_mem", cryo_job_type, min_mem_mb, SIZE)),
};

static const struct cryo_section gpu_type = {
    .size = sizeof(struct cryo_gpu_type),
    .keys = KEYS(KEY("vram", cryo_gpu_type, vram_mb, VRAM)),
};

static const struct cryo_section cache = {
    .size = sizeof(struct cryo_cache_places),
    .keys = KEYS(KEY("ssd", cryo_cache_places, ssd, PATH_OR_OFF),
                 KEY("ram", cryo_cache_places, ram, PATH_OR_OFF)),
};

static const struct cryo_section app = {
    .size = sizeof(struct cryo_profile),
    .keys = KEYS(KEY("programs", cryo_profile, programs, COMMANDS),
                 KEY("ranked_programs", cryo_profile, ranked_programs, COMMANDS),
                 KEY("servers", cryo_profile, servers, COMMANDS),
                 KEY("ignored", cryo_profile, ignored, COMMANDS),
                 KEY("thread_flags", cryo_profile, thread_flags, OPTIONS),
                 KEY("idle_types", cryo_profile, idle_types, TYPES),
                 KEY("heartbeats", cryo_profile, heartbeats, PHRASES),
                 KEY("always_threaded", cryo_profile, always_threaded, FLAG),
                 KEY("may_wait", cryo_profile, may_wait, FLAG),
                 KEY("no_huge_pages", cryo_profile, no_huge_pages, FLAG),
                 KEY("thread_variables", cryo_profile, thread_variables, VARIABLES)),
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
    .keys = KEYS(
        KEY("mode", cryo_rules, mode, MODE), KEY("exempt", cryo_rules, exempt, FLAG),
        KEY("exempt_users", cryo_rules, exempt_users, WORDS), KEY("app", cryo_rules, app, NAME),
        KEY("allow_opt_out", cryo_rules, allow_opt_out, FLAG),
        KEY("allow_multi_node", cryo_rules, allow_multi_node, FLAG),
        KEY("floor", cryo_rules, floor, RATIO), KEY("ceiling", cryo_rules, ceiling, CEILING),
        KEY("cpus_per_gpu_limit", cryo_rules, cpus_per_gpu_limit, RATIO),
        KEY("cpu_jobs_to", cryo_rules, cpu_jobs_to, NAME), KEY("stall", cryo_rules, stall_s, STALL),
        KEY("on_stall", cryo_rules, on_stall, ACTION), KEY("gpu_busy", cryo_rules, gpu_busy, GUARD),
        KEY("requeue_limit", cryo_rules, requeue_limit, COUNT),
        KEY("notify", cryo_rules, notify, PATH_OR_OFF), KEY("trace", cryo_rules, trace, FLAG),
        KEY("idle_cpu_percent", cryo_rules, thresholds.idle_cpu_percent, PERCENT),
        KEY("idle_gpu_percent", cryo_rules, thresholds.idle_gpu_percent, PERCENT),
        KEY("starved_percent", cryo_rules, thresholds.starved_percent, PERCENT),
        KEY("thrashing_percent", cryo_rules, thresholds.thrashing_percent, PERCENT),
        MAP("job_types", cryo_rules, job_types, job_type),
        MAP("gpu_types", cryo_rules, gpu_types, gpu_type)),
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
    .keys = KEYS(KEY("state_dir", cryo_settings, state_dir, PATH),
                 KEY("nvml_library", cryo_settings, nvml_library, PATH),
                 KEY("gpu_deadline", cryo_settings, gpu_deadline_s, DURATION),
                 {"cache", offsetof(struct cryo_settings, cache), .members = &cache},
                 KEY("exempt_partitions", cryo_settings, exempt_partitions, WORDS),
                 KEY("harmless_commands", cryo_settings, harmless_commands, COMMANDS),
                 MAP("apps", cryo_settings, apps, app),
                 MAP("partitions", cryo_settings, partitions, site_rules)),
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
