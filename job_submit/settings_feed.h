/* Follows cryo.json for the controller, and remembers the last good copy across restarts. */
#ifndef CRYO_JOB_SUBMIT_SETTINGS_FEED_H
#define CRYO_JOB_SUBMIT_SETTINGS_FEED_H

#include "io/settings_file.h"

struct cryo_settings_feed {
    char slurm_conf[PATH_MAX];
    char good_copy[PATH_MAX]; /* these two keep good_text and followed across restarts */
    char path_copy[PATH_MAX];
    char followed[PATH_MAX]; /* where a cryo.json last was, or empty if there never was one */
    char *good_text;         /* NULL if none was ever good */
    struct cryo_settings_file seen;
    bool has_settings;
};

void cryo_settings_feed_open(struct cryo_settings_feed *feed, const char *slurm_conf_path,
                             const char *state_directory);

/* Returns the settings to use from now on, which the caller owns, or NULL for no change. */
struct cryo_settings *cryo_settings_feed_poll(struct cryo_settings_feed *feed);

#endif
