#include "settings_feed.h"

#include <errno.h>
#include <stdio.h>

#include "io/file.h"
#include "slurm/compat.h"

void cryo_settings_feed_open(struct cryo_settings_feed *feed, const char *slurm_conf_path,
                             const char *state_directory)
{
    struct cryo_settings_file good;

    cryo_copy(feed->slurm_conf, sizeof feed->slurm_conf, slurm_conf_path ? slurm_conf_path : "");
    snprintf(feed->good_copy, sizeof feed->good_copy, "%s/cryo_last_good.json", state_directory);
    snprintf(feed->path_copy, sizeof feed->path_copy, "%s/cryo_last_path", state_directory);
    cryo_settings_file_read(feed->good_copy, NULL, &good);
    feed->good_text = good.text;

    char *path = cryo_file_read(feed->path_copy, 0, PATH_MAX, NULL);
    cryo_copy(feed->followed, sizeof feed->followed, path ? path : "");
    free(path);
}

static bool same_file(const struct cryo_settings_file *a, const struct cryo_settings_file *b)
{
    return a->absent == b->absent && a->failure == b->failure && a->length == b->length &&
           cryo_equal(a->path, b->path) &&
           (!a->text || !b->text || memcmp(a->text, b->text, a->length) == 0);
}

static void save(const char *path, const char *text)
{
    if (cryo_file_replace(path, text, strlen(text), 0600) != 0)
        slurm_error("cryo: cannot save %s: %s", path, strerror(errno));
}

static void read_file(const struct cryo_settings_feed *feed, struct cryo_settings_file *file)
{
    const char *slurm_conf_path = feed->slurm_conf[0] ? feed->slurm_conf : NULL;

    cryo_settings_file_follow(feed->followed, slurm_conf_path, file);
    /* Release 0.1.0 saved the text, but not where it came from. */
    if (file->absent && feed->good_text) {
        char beside[PATH_MAX];

        cryo_path_beside(beside, sizeof beside, slurm_conf_path ? slurm_conf_path : file->path,
                         "cryo.json");
        cryo_settings_file_read(beside, NULL, file);
    }
}

static void remember(struct cryo_settings_feed *feed, bool is_good)
{
    const struct cryo_settings_file *file = &feed->seen;

    if (file->absent)
        return;
    if (!cryo_equal(feed->followed, file->path)) {
        cryo_copy(feed->followed, sizeof feed->followed, file->path);
        save(feed->path_copy, file->path);
    }
    if (is_good) {
        free(feed->good_text);
        feed->good_text = strdup(file->text);
        save(feed->good_copy, file->text);
    }
}

static struct cryo_settings *recover(const struct cryo_settings_feed *feed, const char *problem)
{
    struct cryo_error unused;
    struct cryo_settings *good =
        feed->good_text ? cryo_settings_parse(feed->good_text, strlen(feed->good_text), &unused)
                        : NULL;
    struct cryo_settings *settings = good ? good : cryo_settings_default(CRYO_MODE_AUDIT);

    if (!settings)
        return NULL;
    cryo_append(settings->fault, sizeof settings->fault, "%s%s", problem,
                good ? ". The last good settings stay in force"
                     : ". There are no earlier settings, so the mode is audit");
    slurm_error("cryo: %s%s", settings->fault,
                feed->seen.failure == ENOENT ? ". Put the file back; {} in it gives the defaults"
                                             : "");
    return settings;
}

struct cryo_settings *cryo_settings_feed_poll(struct cryo_settings_feed *feed)
{
    struct cryo_settings_file file;
    struct cryo_error error;

    read_file(feed, &file);
    if (feed->has_settings && same_file(&file, &feed->seen)) {
        free(file.text);
        return NULL;
    }
    free(feed->seen.text);
    feed->seen = file;

    struct cryo_settings *settings = cryo_settings_file_parse(&file, &error);
    const bool is_good = settings != NULL;
    remember(feed, is_good);
    if (!is_good && !(settings = recover(feed, error.text)))
        return NULL;

    feed->has_settings = true;
    cryo_settings_resolve_users(settings);
    for (size_t i = 0; i < settings->warning_count; i++)
        slurm_error("cryo: %s: %s", is_good ? file.path : feed->good_copy, settings->warnings[i]);
    if (is_good)
        slurm_info("cryo: settings from %s; the mode is %s", file.absent ? "defaults" : file.path,
                   cryo_mode_name(settings->site.mode));
    return settings;
}
