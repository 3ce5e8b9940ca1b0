/* Reads and sets the permissions of files. Each call can hang on a dead mount. */
#ifndef CRYO_WATCHDOG_SAMPLE_PERMISSIONS_H
#define CRYO_WATCHDOG_SAMPLE_PERMISSIONS_H

#include <limits.h>

#include "readers.h"

enum {
    CRYO_MAX_ACL_BYTES = 8192
};

/* The file that some text was read from. */
struct cryo_text_source {
    char path[PATH_MAX]; /* with no symbolic link in it */
    dev_t device;
    ino_t inode;
    uint64_t version; /* differs if the inode is used again, or its mode changes */
};

/* What a new file is given. */
struct cryo_permissions {
    mode_t mode;
    bool is_copy; /* of another file's; if not, its group and ACL come from its directory */
    gid_t group;
    size_t acl_size;
    uint8_t acl[CRYO_MAX_ACL_BYTES];
};

void cryo_text_source_of(int fd, struct cryo_text_source *source);

/* What cannot be read is left unknown. For a directory, `file` says who may search it. */
struct cryo_facl cryo_acl_of(int fd);
void cryo_readers_of(int fd, struct cryo_readers *readers);

/* Returns false, and leaves them unknown, if the file is no longer at its path. */
bool cryo_readers_of_source(const struct cryo_text_source *source, struct cryo_readers *readers);

/* Copies fd's mode, group and ACL. If that fails, permissions is left as it is. */
void cryo_permissions_copy(int fd, struct cryo_permissions *permissions);

/* Applies them to fd, as far as the filesystem and the user's groups allow. */
void cryo_permissions_give(int fd, const struct cryo_permissions *permissions);

/*
 * Makes sure that a regular file has no readers beyond those of limit, if need be by setting mode
 * 600. Returns whether it succeeded. A limit that could not be read allows anyone.
 */
bool cryo_permissions_limit(int fd, const struct cryo_facl *limit);

#endif
