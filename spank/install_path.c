/* Asks the dynamic loader for the plugin's own path. */
#include "install_path.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "util/text.h"

void cryo_path_from_plugin(const char *relative, char path[PATH_MAX])
{
    static const char anchor = 0;
    Dl_info info;

    if (dladdr(&anchor, &info) && realpath(info.dli_fname, path))
        cryo_path_beside(path, PATH_MAX, path, relative);
    else
        path[0] = '\0';
}
