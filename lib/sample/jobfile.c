#include "sample/jobfile.h"

#include <jansson.h>
#include <limits.h>
#include <stdlib.h>

#include "config/options.h"
#include "util/fields.h"
#include "util/file.h"

enum {
    LARGEST_JOB_FILE = 4 << 20
};

bool cryo_jobfile_type(const char *beside, const char *name, char type[CRYO_NAME_SIZE])
{
    char path[PATH_MAX] = "";

    cryo_path_beside(path, sizeof path, beside, name);
    char *text = *beside && *name ? cryo_file_read(path, 0, LARGEST_JOB_FILE, NULL) : NULL;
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
