#include "watchdog_lock.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TRIES = 20,
    PAUSE_US = 1000,
};

/* An OFD lock, used as a reference count. It is independent of the watchdogs' flock(). */
static bool claim(int fd, short type)
{
    struct stat status;

    return fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0 &&
           fstat(fd, &status) == 0 && status.st_nlink > 0;
}

int cryo_watchdog_lock_join(const char *path)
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

void cryo_watchdog_lock_leave(int reference, const char *path)
{
    /* Closing is not enough while a child that has not yet called exec holds a copy. */
    (void)claim(reference, F_UNLCK);
    close(reference);

    const int fd = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    if (claim(fd, F_WRLCK))
        (void)unlink(path);
    close(fd);
}
