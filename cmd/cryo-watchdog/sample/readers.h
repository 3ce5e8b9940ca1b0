/* Works out who may read a file, and whether its text may be shown in another. It does no I/O. */
#ifndef CRYO_WATCHDOG_SAMPLE_READERS_H
#define CRYO_WATCHDOG_SAMPLE_READERS_H

#include <sys/stat.h>

#include "util/base.h"

enum {
    CRYO_MAX_ACL_ENTRIES = 32,
    CRYO_MAX_CLOSED_DIRECTORIES = 16,
};

struct cryo_acl_entry {
    uint32_t id;
    bool is_group;
    bool is_allowed;
};

/* Who may read one file, or search one directory. The owner always counts, as it can chmod. */
struct cryo_facl {
    bool is_known;
    uint64_t hash; /* of an ACL that we cannot interpret, which matches only an equal one; or 0 */
    uid_t owner;
    bool allows_others;
    size_t count;
    struct cryo_acl_entry entries[CRYO_MAX_ACL_ENTRIES];
};

/* Zeroed means unknown: nobody can read such a source, and anybody can read such a destination. */
struct cryo_readers {
    struct cryo_facl file;
    bool has_other_links; /* which may lie in any directory */
    bool is_path_known;   /* no directory is missing from the list */
    size_t count;
    /* The directories on its path that refuse someone. */
    struct cryo_facl directories[CRYO_MAX_CLOSED_DIRECTORIES];
};

/* From the mode and the attribute system.posix_acl_access, whose size is 0 if there is none. */
struct cryo_facl cryo_acl_from_posix(const struct stat *status, const uint8_t *bytes, size_t size);

/* From the mode and system.nfs4_acl, which is understood only if it says no more than a mode. */
struct cryo_facl cryo_acl_from_nfs4(const struct stat *status, const uint8_t *bytes, size_t size);

/* Adds a directory of the file's path. Returns false if there is no room. */
bool cryo_readers_add_directory(struct cryo_readers *readers, const struct cryo_facl *directory);

/*
 * Whether everyone who can read destination can also read source, whatever groups they are in. It
 * ignores root, and `user`, who has read the text already.
 */
bool cryo_may_quote(const struct cryo_readers *source, const struct cryo_readers *destination,
                    uid_t user);

#endif
