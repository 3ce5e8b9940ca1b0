/* Finding and reading cryo.json. */
#ifndef CRYO_IO_SETTINGS_FILE_H
#define CRYO_IO_SETTINGS_FILE_H

#include <limits.h>

#include "config/settings.h"

struct cryo_settings_file {
    char path[PATH_MAX];
    char *text; /* the caller frees it; NULL if the file could not be read */
    size_t length;
    int failure; /* errno if text is NULL */
    bool absent; /* no file, and none was asked for: the defaults apply */
};

/*
 * Reads `path` if it is not NULL. Otherwise reads cryo.json beside slurm_conf (which may be NULL),
 * or else in the build's SYSCONFDIR, or else in /etc/slurm.
 */
void cryo_settings_file_read(const char *path, const char *slurm_conf,
                             struct cryo_settings_file *file);

/*
 * The same search, where a file was last found at `followed`, which is empty if none ever was. If
 * that one has vanished it is read, and fails: only a file beside slurm_conf takes its place.
 */
void cryo_settings_file_follow(const char *followed, const char *slurm_conf,
                               struct cryo_settings_file *file);

/* Returns NULL if the file is broken or unreadable, with an error that starts with its path. */
struct cryo_settings *cryo_settings_file_parse(const struct cryo_settings_file *file,
                                               struct cryo_error *error);

/*
 * Both steps at once. If the file is broken, error says why and the result is the defaults in
 * audit mode; otherwise error is empty. NULL only when out of memory.
 */
struct cryo_settings *cryo_settings_load(const char *path, const char *slurm_conf,
                                         struct cryo_error *error);

#endif
