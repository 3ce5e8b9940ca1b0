#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "util/array.h"
#include "util/text.h"

enum {
    MAX_STREAMS = 1024,
    CHUNK_BYTES = 65536,
    MAX_READ_BYTES = 4 << 20, /* of one file in one sample */
    LARGE_FILE_BYTES = 4 << 20,
    BATCH = 128,
    NAMED_MOUNT = -1,
};

struct cryo_stream {
    dev_t device;
    ino_t inode;
    enum cryo_access access;
    uint64_t reached;
    uint64_t size;
    uint64_t changed_ns;
    uint64_t round;   /* when it was last open */
    uint64_t grew;    /* in that round */
    uint64_t version; /* of the source that was last read */
    struct cryo_open_line line;
};

/* The next two functions are errands. A file with no pid is the one at `path`. */

struct inquiry {
    char path[PATH_MAX];
    int failure;
    size_t count;
    struct cryo_open_file files[BATCH];
};

static void inquire(void *argument)
{
    struct inquiry *inquiry = argument;

    for (struct cryo_open_file *file = inquiry->files; file < inquiry->files + inquiry->count;
         file++) {
        struct statx status;

        if (file->pid)
            snprintf(inquiry->path, sizeof inquiry->path, "/proc/%d/fd/%d", file->pid, file->fd);
        /* For a file that is open here, cached attributes will do, and few mounts hang on those. */
        if (statx(AT_FDCWD, inquiry->path, file->pid ? AT_STATX_DONT_SYNC : 0,
                  STATX_TYPE | STATX_INO | STATX_SIZE | STATX_MTIME, &status) != 0) {
            inquiry->failure = errno;
            continue;
        }
        file->is_regular = S_ISREG(status.stx_mode);
        file->device = makedev(status.stx_dev_major, status.stx_dev_minor);
        file->inode = status.stx_ino;
        file->size = status.stx_size;
        file->changed_ns =
            (uint64_t)status.stx_mtime.tv_sec * 1000000000U + status.stx_mtime.tv_nsec;
    }
}

struct reading {
    char path[PATH_MAX];
    uint64_t start;
    size_t wanted;
    ssize_t got;
    int failure;
    struct cryo_text_source source;
    char bytes[CHUNK_BYTES];
};

static void read_chunk(void *argument)
{
    struct reading *reading = argument;
    const int fd = open(reading->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    reading->got = fd < 0 ? -1 : pread(fd, reading->bytes, reading->wanted, (off_t)reading->start);
    reading->failure = reading->got < 0 ? errno : 0;
    if (reading->got > 0)
        cryo_text_source_of(fd, &reading->source);
    if (fd >= 0)
        close(fd);
}

static bool run_on(struct cryo_files *files, int mount, void (*work)(void *), void *argument,
                   size_t size, struct cryo_sample *sample)
{
    size_t chosen = CRYO_COUNT(files->mounts);

    for (size_t i = 0; i < CRYO_COUNT(files->mounts); i++) {
        if (!cryo_timed_call_is_stuck(&files->mounts[i].timed_call)) {
            chosen = i;
        } else if (files->mounts[i].mount == mount) {
            chosen = CRYO_COUNT(files->mounts);
            break;
        }
    }
    if (chosen < CRYO_COUNT(files->mounts)) {
        files->mounts[chosen].mount = mount;
        if (cryo_timed_call_run(&files->mounts[chosen].timed_call, work, argument, size,
                                files->deadline_s))
            return true;
    }
    sample->totals.unreadable_s = sample->totals.span_s;
    return false;
}

static const struct cryo_stream *twin_of(const struct cryo_files *files,
                                         const struct cryo_stream *stream, enum cryo_access access)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct cryo_stream *other = &files->streams[i];

        if (other->inode == stream->inode && other->device == stream->device &&
            other->access == access && other->round + 1 >= files->round)
            return other;
    }
    return NULL;
}

/* When the table is full, the stream that has been closed longest makes room. */
static struct cryo_stream *stream_for(struct cryo_files *files, const struct cryo_open_file *file)
{
    struct cryo_stream *oldest = NULL;

    for (size_t i = 0; i < files->count; i++) {
        struct cryo_stream *stream = &files->streams[i];

        if (stream->inode == file->inode && stream->device == file->device &&
            stream->access == file->access)
            return stream;
        if (stream->round != files->round && (!oldest || stream->round < oldest->round))
            oldest = stream;
    }
    if (files->count < MAX_STREAMS) {
        struct cryo_stream *streams = cryo_grow(files->streams, files->count, sizeof *streams);

        if (streams) {
            files->streams = streams;
            oldest = &streams[files->count++];
        }
    }
    if (oldest)
        *oldest = (struct cryo_stream){.device = file->device,
                                       .inode = file->inode,
                                       .access = file->access,
                                       .size = file->size,
                                       .changed_ns = file->changed_ns};
    return oldest;
}

static void skip_to(struct cryo_stream *stream, uint64_t position)
{
    stream->grew += position - stream->reached;
    stream->reached = position;
    stream->line = (struct cryo_open_line){.is_fragment = true};
}

/* Returns whether the chunk is progress. */
static bool take_chunk(struct cryo_files *files, struct cryo_stream *stream,
                       const struct reading *reading)
{
    struct cryo_log_progress *log_progress = &files->log_progress;

    /* A new file may take over the inode of a private one, whose last line was left open. */
    stream->line.is_mixed |= stream->line.length > 0 && stream->version != reading->source.version;
    stream->version = reading->source.version;
    log_progress->last_line[0] = '\0';

    const bool is_progress =
        cryo_log_progress_feed(log_progress, &stream->line, reading->bytes, (size_t)reading->got);
    if (log_progress->last_line[0]) {
        cryo_copy(files->last_line, sizeof files->last_line, log_progress->last_line);
        files->last_source = reading->source;
        if (log_progress->is_last_mixed)
            files->last_source = (struct cryo_text_source){0};
    }
    return is_progress;
}

/* Once there is progress, only the tail is worth reading, for the last line. */
static void read_new_text(struct cryo_files *files, struct cryo_stream *stream,
                          const struct cryo_open_file *file, uint64_t end,
                          struct cryo_sample *sample)
{
    static struct reading reading;

    if (file->pid)
        snprintf(reading.path, sizeof reading.path, "/proc/%d/fd/%d", file->pid, file->fd);
    else
        cryo_copy(reading.path, sizeof reading.path, files->named_log);
    if (end - stream->reached > MAX_READ_BYTES) {
        skip_to(stream, end - MAX_READ_BYTES);
        sample->totals.unreadable_s = sample->totals.span_s;
    }
    if (file->is_leased) { /* opening it would signal the job */
        sample->progress = true;
        skip_to(stream, end);
    }
    while (stream->reached < end) {
        if (sample->progress && end - stream->reached > CHUNK_BYTES)
            skip_to(stream, end - CHUNK_BYTES);
        reading.start = stream->reached;
        reading.wanted = CRYO_MIN(end - stream->reached, CHUNK_BYTES);
        if (!run_on(files, file->mount, read_chunk, &reading,
                    offsetof(struct reading, bytes) + reading.wanted, sample) ||
            reading.failure == ENOENT || reading.got == 0) /* just closed, or truncated */
            return;
        if (reading.got < 0) { /* growth that cannot be read gets the benefit of the doubt */
            sample->progress = true;
            skip_to(stream, end);
            return;
        }
        sample->progress |= take_chunk(files, stream, &reading);
        stream->grew += (uint64_t)reading.got;
        stream->reached += (uint64_t)reading.got;
    }
}

static void follow_writer(struct cryo_files *files, struct cryo_stream *stream,
                          const struct cryo_open_file *file, struct cryo_sample *sample)
{
    const bool is_stderr =
        file->inode == files->stderr_inode && file->device == files->stderr_device;
    /* pwrite and copy_file_range make a file grow, and leave its position behind. */
    const bool grows_unseen = file->size > stream->size && file->position <= stream->reached &&
                              !is_stderr && !twin_of(files, stream, CRYO_APPENDS);
    const uint64_t end = file->access == CRYO_APPENDS || grows_unseen
                             ? file->size
                             : CRYO_MIN(file->position, file->size);
    const bool changed_in_place = file->changed_ns != stream->changed_ns && end <= stream->reached;

    files->stderr_is_overwritten |= file->access == CRYO_WRITES && is_stderr;
    /* A short log that was emptied, and has regained its length between samples, is read again. */
    if (file->size < stream->reached ||
        (changed_in_place && !file->may_be_mapped && file->size == stream->size &&
         end == file->size && end <= CHUNK_BYTES)) {
        stream->reached = 0;
        stream->line = (struct cryo_open_line){0};
    } else if (changed_in_place && file->may_be_mapped) {
        sample->totals.stirring_s = sample->totals.span_s;
    }
    if (end <= stream->reached)
        return;
    read_new_text(files, stream, file, end, sample);
    if (file->pid && (file->fd == STDOUT_FILENO || file->fd == STDERR_FILENO))
        cryo_proc_fd_link(file->pid, file->fd, files->log_path, sizeof files->log_path);
}

static void follow(struct cryo_files *files, const struct cryo_open_file *file,
                   struct cryo_sample *sample)
{
    struct cryo_stream *stream = stream_for(files, file);

    if (!stream) {
        sample->totals.unreadable_s = sample->totals.span_s;
        return;
    }
    stream->round = files->round;
    if (file->access == CRYO_READS) {
        const uint64_t end = CRYO_MIN(file->position, file->size);

        /* Reading the same bytes again is not progress, and nor is `tail -f` on the job's log. */
        sample->progress |= end > stream->reached && !twin_of(files, stream, CRYO_WRITES) &&
                            !twin_of(files, stream, CRYO_APPENDS);
        stream->reached = CRYO_MAX(stream->reached, end);
        files->has_unmoved_reader |= end == 0 && file->size >= LARGE_FILE_BYTES;
    } else {
        follow_writer(files, stream, file, sample);
    }
    stream->size = file->size;
    stream->changed_ns = file->changed_ns;
}

/* Takes the first few files, which are on one mount. Returns how many. */
static size_t follow_batch(struct cryo_files *files, const struct cryo_open_file *open,
                           size_t count, struct cryo_sample *sample)
{
    static struct inquiry inquiry;

    cryo_copy(inquiry.path, sizeof inquiry.path, files->named_log);
    inquiry.failure = 0;
    for (inquiry.count = 0;
         inquiry.count < CRYO_MIN(count, BATCH) && open[inquiry.count].mount == open->mount;
         inquiry.count++)
        inquiry.files[inquiry.count] = open[inquiry.count];
    if (!run_on(files, open->mount, inquire, &inquiry, sizeof inquiry, sample))
        inquiry.failure = ETIMEDOUT;
    for (size_t i = 0; i < inquiry.count; i++)
        if (inquiry.files[i].is_regular)
            follow(files, &inquiry.files[i], sample);
    if (open->mount == NAMED_MOUNT)
        files->named_log_failure = inquiry.failure               ? inquiry.failure
                                   : inquiry.files[0].is_regular ? 0
                                                                 : EINVAL;
    return inquiry.count;
}

void cryo_files_refresh(struct cryo_files *files, const struct cryo_descriptors *open,
                        struct cryo_sample *sample)
{
    files->round++;
    files->last_line[0] = '\0';
    files->has_unmoved_reader = false;
    for (size_t done = 0; done < open->count;)
        done += follow_batch(files, open->files + done, open->count - done, sample);
    if (files->named_log[0])
        follow_batch(files, &(struct cryo_open_file){.mount = NAMED_MOUNT, .access = CRYO_APPENDS},
                     1, sample);
    if (open->is_incomplete)
        sample->totals.unreadable_s = sample->totals.span_s;

    /* A file with both kinds of writer was read twice, but grew once. */
    for (size_t i = 0; i < files->count; i++) {
        const struct cryo_stream *stream = &files->streams[i];
        const struct cryo_stream *twin = stream->grew && stream->access == CRYO_WRITES
                                             ? twin_of(files, stream, CRYO_APPENDS)
                                             : NULL;

        sample->totals.followed_bytes +=
            (double)(stream->grew - (twin ? CRYO_MIN(twin->grew, stream->grew) : 0));
    }
    for (size_t i = 0; i < files->count; i++)
        files->streams[i].grew = 0;
}

void cryo_files_free(struct cryo_files *files)
{
    free(files->streams);
    files->streams = NULL;
    files->count = 0;
}
