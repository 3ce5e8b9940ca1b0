/* Reads /proc/PID/fd and /proc/PID/fdinfo for each of the job's processes. */
#include "descriptors.h"

#include <fcntl.h>
#include <stdio.h>

#include "util/array.h"

static bool read_info(struct cryo_open_file *file)
{
    char name[32];
    char info[256];

    snprintf(name, sizeof name, "fdinfo/%d", file->fd);
    const char *flags_text =
        cryo_proc_peek(file->pid, 0, name, info, sizeof info) > 0 ? strstr(info, "flags:") : NULL;
    if (!flags_text)
        return false;

    const unsigned long flags = strtoul(flags_text + strlen("flags:"), NULL, 8);
    file->position = cryo_number_after(info, "pos:");
    file->mount = (int)cryo_number_after(info, "mnt_id:");
    file->is_leased = strstr(info, " LEASE ") != NULL;
    file->may_be_mapped = (flags & O_ACCMODE) == O_RDWR;
    file->access = (flags & O_ACCMODE) == O_RDONLY ? CRYO_READS
                   : (flags & O_APPEND)            ? CRYO_APPENDS
                                                   : CRYO_WRITES;
    return true;
}

static void add(struct cryo_descriptors *found, pid_t pid, int fd)
{
    struct cryo_open_file file = {.pid = pid, .fd = fd};
    char target[64];

    if (!cryo_proc_fd_link(pid, fd, target, sizeof target) || target[0] != '/')
        return;
    if (cryo_after(target, "/dev/") && !cryo_after(target, "/dev/shm/")) {
        found->has_nvidia_device |= cryo_after(target, "/dev/nvidia") != NULL;
        found->has_other_gpu |= cryo_after(target, "/dev/kfd") || cryo_after(target, "/dev/dri/");
        return;
    }
    /* Reading these, as a monitoring script does, is not progress. */
    if (cryo_after(target, "/proc/") || cryo_after(target, "/sys/") || !read_info(&file))
        return;

    struct cryo_open_file *files = cryo_grow(found->files, found->count, sizeof *files);
    found->is_incomplete |= !files;
    if (files) {
        found->files = files;
        files[found->count++] = file;
    }
}

struct cryo_descriptors cryo_descriptors_list(const struct cryo_processes *processes)
{
    struct cryo_descriptors found = {0};

    CRYO_EACH_ACTIVE (process, processes) {
        DIR *list = cryo_proc_list(process->pid, "fd");

        found.is_incomplete |= !list && !cryo_process_is_leaving(process->pid);
        for (int fd = 0; (fd = cryo_proc_next(list, NULL)) >= 0;)
            add(&found, process->pid, fd);
    }
    if (found.count)
        qsort(found.files, found.count, sizeof *found.files, cryo_compare_ids);
    return found;
}
