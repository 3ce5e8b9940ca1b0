/* Searches for cryo.json, and tells a missing file from a broken one. */
#include "io/settings_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "io/file.h"

#define USUAL_PATH "/etc/slurm/cryo.json"

enum {
    MAX_FILE_BYTES = 1 << 20
};

static void read_at_path(struct cryo_settings_file *file)
{
    struct stat link;

    file->text = cryo_file_read(file->path, 0, MAX_FILE_BYTES, &file->length);
    file->failure = file->text ? 0 : errno;
    /* A link whose target has gone is a broken file, not a wish for the defaults. */
    file->absent = file->failure == ENOENT && lstat(file->path, &link) != 0;
}

void cryo_settings_file_read(const char *path, const char *slurm_conf,
                             struct cryo_settings_file *file)
{
    file->length = 0;
    if (path) {
        cryo_copy(file->path, sizeof file->path, path);
        read_at_path(file);
        file->absent = false;
        return;
    }
    if (slurm_conf) {
        snprintf(file->path, sizeof file->path, "%.*scryo.json",
                 (int)(cryo_basename(slurm_conf) - slurm_conf), slurm_conf);
        read_at_path(file);
        if (!file->absent)
            return;
    }
    cryo_copy(file->path, sizeof file->path, CRYO_SYSCONFDIR "/cryo.json");
    read_at_path(file);
    if (!file->absent || cryo_equal(file->path, USUAL_PATH))
        return;
    cryo_copy(file->path, sizeof file->path, USUAL_PATH);
    read_at_path(file);
}

void cryo_settings_file_follow(const char *followed, const char *slurm_conf,
                               struct cryo_settings_file *file)
{
    char beside[PATH_MAX];
    struct stat link;

    cryo_path_beside(beside, sizeof beside, slurm_conf ? slurm_conf : CRYO_SYSCONFDIR "/",
                     "cryo.json");
    cryo_settings_file_read(NULL, slurm_conf, file);
    if (!followed[0] ||
        (!file->absent && (cryo_equal(file->path, beside) || cryo_equal(file->path, followed))))
        return;
    /* A file that is still there gives way to one that the search finds first. */
    if (!file->absent && lstat(followed, &link) == 0 && cryo_equal(followed, USUAL_PATH))
        return;
    free(file->text);
    cryo_settings_file_read(followed, NULL, file);
}

struct cryo_settings *cryo_settings_file_parse(const struct cryo_settings_file *file,
                                               struct cryo_error *error)
{
    struct cryo_error cause = {"out of memory"};
    struct cryo_settings *settings = NULL;

    if (file->absent)
        settings = cryo_settings_default(CRYO_MODE_ENFORCE);
    else if (file->text)
        settings = cryo_settings_parse(file->text, file->length, &cause);
    else if (file->failure == EFBIG)
        cryo_fail(&cause, "the file is larger than 1 MB");
    else
        cryo_fail(&cause, "%s", strerror(file->failure));
    if (settings)
        settings->lacks_file = file->absent;
    else
        cryo_fail(error, "%s: %s", file->path, cause.text);
    return settings;
}

struct cryo_settings *cryo_settings_load(const char *path, const char *slurm_conf,
                                         struct cryo_error *error)
{
    struct cryo_settings_file file;

    error->text[0] = '\0';
    cryo_settings_file_read(path, slurm_conf, &file);
    struct cryo_settings *settings = cryo_settings_file_parse(&file, error);
    free(file.text);
    return settings ? settings : cryo_settings_default(CRYO_MODE_AUDIT);
}
