/* The system calls that read and set a file's mode and ACL, and read those of its directories. */
#include "permissions.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "io/proc.h"

static const char POSIX_ACL[] = "system.posix_acl_access";
static const char NFS4_ACL[] = "system.nfs4_acl";

void cryo_text_source_of(int fd, struct cryo_text_source *source)
{
    struct statx status;

    *source = (struct cryo_text_source){0};
    (void)cryo_proc_fd_link(getpid(), fd, source->path, sizeof source->path);
    if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MODE | STATX_BTIME,
              &status) != 0)
        return;
    source->device = makedev(status.stx_dev_major, status.stx_dev_minor);
    source->inode = status.stx_ino;
    source->version = cryo_hash(status.stx_ino, &status.stx_btime, sizeof status.stx_btime);
    source->version = cryo_hash(source->version, &status.stx_mode, sizeof status.stx_mode);
}

/* Returns the attribute's size, 0 if there is none, or -1. */
static ssize_t read_attribute(const char *path, const char *name, uint8_t bytes[CRYO_MAX_ACL_BYTES])
{
    const ssize_t size = getxattr(path, name, bytes, CRYO_MAX_ACL_BYTES);

    return size < 0 && (errno == ENODATA || errno == ENOTSUP) ? 0 : size;
}

static struct cryo_facl acl_at(const char *path, const struct stat *status)
{
    uint8_t bytes[CRYO_MAX_ACL_BYTES];
    ssize_t size = read_attribute(path, POSIX_ACL, bytes);

    if (size > 0)
        return cryo_acl_from_posix(status, bytes, (size_t)size);
    if (size == 0)
        size = read_attribute(path, NFS4_ACL, bytes);
    if (size > 0)
        return cryo_acl_from_nfs4(status, bytes, (size_t)size);
    return size == 0 ? cryo_acl_from_posix(status, NULL, 0) : (struct cryo_facl){0};
}

struct cryo_facl cryo_acl_of(int fd)
{
    /* By path, because fgetxattr refuses an O_PATH descriptor. */
    const struct cryo_proc_path path = cryo_proc_fd_path(getpid(), fd);
    struct stat status;

    return fstat(fd, &status) == 0 ? acl_at(path.text, &status) : (struct cryo_facl){0};
}

/* Adds each directory above path. It overwrites path. */
static bool add_directories(char *path, struct cryo_readers *readers)
{
    for (char *slash = NULL; (slash = strrchr(path, '/'));) {
        struct stat status;

        *slash = '\0';

        const char *directory = *path ? path : "/";
        if (lstat(directory, &status) != 0 || !S_ISDIR(status.st_mode))
            return false;

        const struct cryo_facl acl = acl_at(directory, &status);
        if (!cryo_readers_add_directory(readers, &acl))
            return false;
    }
    return true;
}

void cryo_readers_of(int fd, struct cryo_readers *readers)
{
    struct stat status;
    struct stat named;
    char path[PATH_MAX];

    *readers = (struct cryo_readers){0};
    if (fstat(fd, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return;
    readers->file = cryo_acl_of(fd);
    readers->has_other_links = S_ISREG(status.st_mode) && status.st_nlink > 1;
    /* The link names something else if the file is removed, or was opened in a container. */
    readers->is_path_known = cryo_proc_fd_link(getpid(), fd, path, sizeof path) && *path == '/' &&
                             lstat(path, &named) == 0 && named.st_dev == status.st_dev &&
                             named.st_ino == status.st_ino && add_directories(path, readers);
}

bool cryo_readers_of_source(const struct cryo_text_source *source, struct cryo_readers *readers)
{
    const int fd = open(source->path, O_PATH | O_CLOEXEC);
    struct stat status;
    const bool is_there = fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == source->device &&
                          status.st_ino == source->inode;

    *readers = (struct cryo_readers){0};
    if (is_there)
        cryo_readers_of(fd, readers);
    if (fd >= 0)
        close(fd);
    return is_there;
}

void cryo_permissions_copy(int fd, struct cryo_permissions *permissions)
{
    struct stat status;

    if (fstat(fd, &status) != 0)
        return;

    const ssize_t size = fgetxattr(fd, POSIX_ACL, permissions->acl, sizeof permissions->acl);
    permissions->mode = status.st_mode & 0666;
    permissions->is_copy = true;
    permissions->group = status.st_gid;
    permissions->acl_size = (size_t)CRYO_MAX(size, 0);
}

void cryo_permissions_give(int fd, const struct cryo_permissions *permissions)
{
    mode_t mode = permissions->mode;

    if (permissions->is_copy) {
        const bool has_group = fchown(fd, (uid_t)-1, permissions->group) == 0;
        const bool has_acl =
            has_group && permissions->acl_size > 0 &&
            fsetxattr(fd, POSIX_ACL, permissions->acl, permissions->acl_size, 0) == 0;

        if (!has_acl)
            (void)fremovexattr(fd, POSIX_ACL); /* which the directory's default ACL gave it */
        /* The group bits were meant for another group, or as an ACL mask. */
        if (!has_group || (!has_acl && permissions->acl_size > 0))
            mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    }
    (void)fchmod(fd, mode);
}

static bool is_within(int fd, const struct cryo_facl *limit)
{
    const struct cryo_readers allowed = {.file = *limit, .is_path_known = true};
    const struct cryo_readers actual = {.file = cryo_acl_of(fd)};

    return cryo_may_quote(&allowed, &actual, getuid());
}

bool cryo_permissions_limit(int fd, const struct cryo_facl *limit)
{
    struct stat status;

    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (status.st_nlink <= 1 && ((!limit->is_known && !limit->hash) || is_within(fd, limit)))
        return true;
    return status.st_uid == getuid() && fchmod(fd, 0600) == 0 &&
           is_within(fd, &(struct cryo_facl){.is_known = true, .owner = getuid()});
}
