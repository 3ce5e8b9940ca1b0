/* cryo-sweep: slurmstepd starts it as a cache's owner, and it empties that directory. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "protocol/helpers.h"
#include "util/base.h"

enum {
    MAX_DEPTH = 64,
    DIRECTORY = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
};

static bool empty(int directory, unsigned depth);

/* Returns whether anything changed. */
static bool remove_entry(int directory, const char *name, unsigned depth)
{
    static unsigned moved;
    char shallow[64];

    /* A mount point answers EBUSY, so only a plain directory is ever entered. */
    if (unlinkat(directory, name, 0) == 0 || unlinkat(directory, name, AT_REMOVEDIR) == 0)
        return true;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return false;

    int inside = openat(directory, name, DIRECTORY);
    if (inside < 0 && errno == EACCES && fchmodat(directory, name, 0700, AT_SYMLINK_NOFOLLOW) == 0)
        inside = openat(directory, name, DIRECTORY);
    if (inside < 0)
        return false;
    (void)fchmod(inside, 0700);
    if (depth < MAX_DEPTH) {
        const bool changed = empty(inside, depth + 1);

        return unlinkat(directory, name, AT_REMOVEDIR) == 0 || changed;
    }
    /* Anything deeper moves to the top, so that no tree is too deep. */
    close(inside);
    snprintf(shallow, sizeof shallow, ".deep-%d-%u", getpid(), moved++);
    return renameat(directory, name, CRYO_SWEEP_FD, shallow) == 0;
}

/* Closes directory. */
static bool empty(int directory, unsigned depth)
{
    DIR *list = fdopendir(directory);
    bool changed = false;

    if (!list) {
        close(directory);
        return false;
    }
    for (const struct dirent *entry = NULL; (entry = readdir(list));)
        if (!cryo_equal(entry->d_name, ".") && !cryo_equal(entry->d_name, ".."))
            changed |= remove_entry(directory, entry->d_name, depth);
    closedir(list);
    return changed;
}

int main(void)
{
    if (!getenv(CRYO_SWEEP_VARIABLE) || fchmod(CRYO_SWEEP_FD, 0700) != 0) {
        fputs("cryo: cryo-sweep " CRYO_VERSION " is started by spank_cryo.so, not by hand\n",
              stderr);
        return 2;
    }
    (void)setsid();
    for (bool has_changed = true; has_changed;)
        has_changed = empty(openat(CRYO_SWEEP_FD, ".", DIRECTORY), 0);
    return 0;
}
