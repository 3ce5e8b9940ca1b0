/* Paths are relative to the plugin, so that an installed tree can be moved. */
#ifndef CRYO_SPANK_INSTALL_PATH_H
#define CRYO_SPANK_INSTALL_PATH_H

#include <limits.h>

/* relative starts from the plugin's directory. path is empty if that cannot be found. */
void cryo_path_from_plugin(const char *relative, char path[PATH_MAX]);

#endif
