#include "jobfile.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/file.h"
#include "options/options.h"
#include "util/fields.h"

enum {
    MAX_JOB_FILE_BYTES = 4 << 20
};

static char *read_file(const char *path, struct cryo_text_source *source)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return NULL;
    cryo_text_source_of(fd, source);

    char *text = cryo_file_read_open(fd, MAX_JOB_FILE_BYTES, NULL);
    close(fd);
    return text;
}

bool cryo_jobfile_type(const char *beside, const char *name, char type[CRYO_NAME_SIZE],
                       struct cryo_text_source *source)
{
    char path[PATH_MAX] = "";

    cryo_path_beside(path, sizeof path, beside, name);
    char *text = *beside && *name ? read_file(path, source) : NULL;
    json_t *root = text ? json_loads(text, 0, NULL) : NULL;
    const char *found = cryo_json_text(root, "job_type"); /* v4 */

    if (!found)
        found = cryo_json_text(json_object_get(root, "spec"), "type"); /* v5 */
    const bool is_valid = found && cryo_is_name(found);
    if (is_valid)
        cryo_copy(type, CRYO_NAME_SIZE, found);
    json_decref(root);
    free(text);
    return is_valid;
}
