/*
 * usage: deadfs DIRECTORY -o allow_other
 * A FUSE filesystem whose files open, and then never answer a read, like a dead NFS server.
 * Not even SIGKILL frees a reader; ending this process does.
 */
#define FUSE_USE_VERSION 31
#include <fuse3/fuse.h>
#include <string.h>
#include <unistd.h>

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    *status = (struct stat){.st_mode = strcmp(path, "/") == 0 ? S_IFDIR | 0755 : S_IFREG | 0644,
                            .st_nlink = 1,
                            .st_size = 1 << 20};
    return 0;
}

static int open_uncached(const char *path, struct fuse_file_info *file)
{
    (void)path;
    file->direct_io = 1;
    return 0;
}

static int never_read(const char *path, char *bytes, size_t size, off_t offset,
                      struct fuse_file_info *file)
{
    (void)path, (void)offset, (void)file;
    memset(bytes, 0, size);
    for (;;)
        pause();
    return 0;
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {
        .getattr = get_attributes, .open = open_uncached, .read = never_read};

    return fuse_main(argc, argv, &operations, NULL);
}
