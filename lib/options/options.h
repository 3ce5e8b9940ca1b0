/* The --cryo-* options. One table gives their help, parsing and validation everywhere. */
#ifndef CRYO_OPTIONS_OPTIONS_H
#define CRYO_OPTIONS_OPTIONS_H

#include "options/gpu_busy.h"
#include "options/on_stall.h"
#include "util/text.h"
#include "util/units.h"

/* Slurm carries an option in a variable of this name, followed by the option's `variable`. */
#define CRYO_OPTION_PREFIX "_SLURM_SPANK_OPTION_cryo_"

#define CRYO_APP_NONE "none"
#define CRYO_STALL_OFF (-1.0)

enum {
    CRYO_OPTION_VALUE_SIZE = 1024 /* of any option, with its terminator */
};

enum cryo_cache_kind {
    CRYO_CACHE_OFF,
    CRYO_CACHE_RAM,
    CRYO_CACHE_SSD,
};

/* Zero means that the option was not given. */
struct cryo_options {
    char app[CRYO_NAME_SIZE];
    char type[CRYO_NAME_SIZE];
    uint32_t cpus_per_gpu;
    uint64_t min_vram_mb;
    bool explain;
    bool bind_off;
    bool bind_gpu_per_task;
    bool bind_verbose;
    struct cryo_guard gpu_busy;
    double stall_s;
    struct cryo_action on_stall;
    char log[CRYO_OPTION_VALUE_SIZE];
    bool trace;
    enum cryo_cache_kind cache;
    uint64_t cache_mb; /* if it is in RAM */
};

struct cryo_option {
    const char *name;
    const char *variable;
    const char *argument; /* NULL for a flag */
    const char *help;
    const char *accepted;
    bool (*parse)(const char *value, struct cryo_options *options);
};

/* Ends with an entry whose name is NULL. */
extern const struct cryo_option cryo_option_table[];

/* On failure options is unchanged, and error gives the forms that are accepted. */
int cryo_option_set(const struct cryo_option *option, const char *value,
                    struct cryo_options *options, struct cryo_error *error);

/* Applies each CRYO_OPTION_PREFIX variable in env. */
int cryo_options_from_env(char *const *env, size_t count, struct cryo_options *options,
                          struct cryo_error *error);

/* Letters, digits and "_.+-", short enough for CRYO_NAME_SIZE. */
bool cryo_is_name(const char *text);

/* Shared with the settings that give their site defaults. */
#define CRYO_STALL_FORMS "off, or a duration of 2s or more: " CRYO_DURATION_FORMS
bool cryo_parse_stall(const char *text, double *seconds);

#endif
