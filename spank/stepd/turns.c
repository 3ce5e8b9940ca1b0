#include "turns.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TRIES = 20,
    PAUSE_US = 1000,
};

/* This kind of lock is apart from flock's, so a watchdog that only waits can hold it too. */
static bool claim(int fd, short type)
{
    struct stat status;

    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0 &&
           fstat(fd, &status) == 0 && status.st_nlink > 0;
}

int cryo_turns_join(const char *path)
{
    /* A step that is ending may be removing it. */
    for (int i = 0; i < TRIES; i++, usleep(PAUSE_US)) {
        const int fd = open(path, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

        if (fd < 0 || claim(fd, F_RDLCK))
            return fd;
        close(fd);
    }
    return -1;
}

void cryo_turns_remove_if_unused(const char *path)
{
    const int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return;
    if (claim(fd, F_WRLCK))
        (void)unlink(path);
    close(fd);
}
