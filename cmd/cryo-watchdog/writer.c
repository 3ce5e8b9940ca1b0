#include "writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/await.h"
#include "io/file.h"
#include "io/proc.h"
#include "report/report.h"

enum {
    MAX_WAITING_BYTES = 256 * 1024
};

struct place {
    char stem[PATH_MAX]; /* comes as the working directory */
    char name[CRYO_NAME_SIZE * 2];
    bool continues;
    bool has_files;
    struct cryo_permissions permissions;
    struct cryo_acl files_acl;
    struct stat stderr_status;
    struct cryo_earlier_report earlier;
};

void cryo_writer_readers(const char *stem, const struct cryo_acl *files_acl,
                         struct cryo_readers *readers)
{
    char directory[PATH_MAX] = "";

    cryo_path_beside(directory, sizeof directory, stem, ".");
    *readers = (struct cryo_readers){0};

    const int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0) {
        cryo_readers_of(fd, readers);
        (void)cryo_readers_add_directory(readers, &readers->file);
        close(fd);
    }
    readers->file = *files_acl;
}

/* Only a trial shows what the filesystem, and the directory's group and default ACL, make of them.
 */
static struct cryo_acl try_permissions(const char *path, const struct cryo_permissions *permissions)
{
    char draft[PATH_MAX];
    const int fd = cryo_file_draft(path, draft);

    if (fd < 0)
        return (struct cryo_acl){0};
    cryo_permissions_give(fd, permissions);

    const struct cryo_acl acl = cryo_acl_of(fd);
    close(fd);
    unlink(draft);
    return acl;
}

static void read_earlier(const char *path, struct place *place)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct cryo_readers before;
    struct cryo_readers now;

    if (fd < 0)
        return;
    cryo_readers_of(fd, &before);
    cryo_writer_readers(place->stem, &place->files_acl, &now);
    place->earlier.may_quote = cryo_may_quote(&before, &now, getuid());
    place->earlier.text = cryo_file_read_open(fd, CRYO_MAX_REPORT_BYTES, NULL);
    close(fd);
}

/* The report is for those who may read the job's stderr. */
static void find_place(void *argument)
{
    struct place *place = argument;
    char path[PATH_MAX];

    if (fstat(CRYO_STDERR_FD, &place->stderr_status) == 0 &&
        S_ISREG(place->stderr_status.st_mode) &&
        cryo_proc_fd_link(getpid(), CRYO_STDERR_FD, path, sizeof path)) {
        cryo_permissions_copy(CRYO_STDERR_FD, &place->permissions);
        path[CRYO_MAX(cryo_basename(path) - path - 1, 0)] = '\0';
        if (access(path, W_OK) == 0)
            cryo_copy(place->stem, sizeof place->stem, path);
    }
    cryo_append(place->stem, sizeof place->stem, "/%s", place->name);
    cryo_copy(path, sizeof path, place->stem);
    cryo_append(path, sizeof path, ".json");
    if (place->has_files)
        place->files_acl = try_permissions(path, &place->permissions);
    if (place->continues)
        read_earlier(path, place);
}

bool cryo_writer_place(struct cryo_writer *writer, struct cryo_earlier_report *earlier)
{
    const struct cryo_watchdog_args *args = writer->args;
    const mode_t mask = umask(0);
    /* An earlier run or step may have begun the report. */
    struct place place = {.continues = !args->is_batch || args->config.restarts > 0,
                          .has_files = !writer->was_removed,
                          .permissions.mode = 0666 & ~mask};

    umask(mask);
    cryo_copy(place.stem, sizeof place.stem, args->directory);
    cryo_append(place.name, sizeof place.name, "cryo-%u%s%s", args->config.job_id,
                args->other_node[0] ? "." : "", args->other_node);
    if (!cryo_timed_call_run(&writer->for_files, find_place, &place, sizeof place,
                             writer->deadline_s))
        return false;
    cryo_copy(writer->stem, sizeof writer->stem, place.stem);
    writer->permissions = place.permissions;
    writer->files_acl = place.files_acl;
    writer->stderr_status = place.stderr_status;
    writer->is_placed = true;
    *earlier = place.earlier;
    return true;
}

struct letter {
    char path[PATH_MAX];
    char report[PATH_MAX]; /* if it is named, it must still be there */
    struct cryo_permissions permissions;
    struct cryo_acl files_acl;
    bool finds_removed;
    int failure;
    size_t length;
    char text[];
};

static bool finds_removed(struct letter *letter)
{
    letter->finds_removed =
        letter->report[0] && access(letter->report, F_OK) != 0 && errno == ENOENT;
    return letter->finds_removed;
}

static void replace(void *argument)
{
    struct letter *letter = argument;
    char draft[PATH_MAX];

    if (finds_removed(letter))
        return;

    const int fd = cryo_file_draft(letter->path, draft);
    if (fd < 0) {
        letter->failure = errno;
        return;
    }
    cryo_permissions_give(fd, &letter->permissions);
    if (!cryo_permissions_limit(fd, &letter->files_acl)) {
        letter->failure = EPERM;
        close(fd);
        unlink(draft);
    } else if (cryo_file_commit(fd, draft, letter->path, letter->text, letter->length) != 0) {
        letter->failure = errno;
    }
}

/* A file that is there already is never opened to more readers, as it may hold private text. */
static int open_to_append(const struct letter *letter)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW;
    int fd = open(letter->path, flags);

    if (fd >= 0 || errno != ENOENT)
        return fd;
    fd = open(letter->path, flags | O_CREAT | O_EXCL, 0600);
    if (fd >= 0)
        cryo_permissions_give(fd, &letter->permissions);
    return fd;
}

static void append(void *argument)
{
    struct letter *letter = argument;
    const int fd = finds_removed(letter) ? -1 : open_to_append(letter);

    if (fd < 0)
        return;
    if (cryo_permissions_limit(fd, &letter->files_acl))
        (void)cryo_write_all(fd, letter->text, letter->length);
    close(fd);
}

/* A progress bar may have left the log in the middle of a line. */
static bool stderr_is_mid_line(void)
{
    struct stat status;
    char path[32];
    char last = '\n';

    if (fstat(CRYO_STDERR_FD, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return false;
    snprintf(path, sizeof path, "/proc/self/fd/%d", CRYO_STDERR_FD);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const bool has_byte = fd >= 0 && pread(fd, &last, 1, status.st_size - 1) == 1;
    if (fd >= 0)
        close(fd);
    return has_byte && last != '\n';
}

static void speak(void *argument)
{
    struct letter *letter = argument;

    if (stderr_is_mid_line()) {
        memmove(letter->text + 1, letter->text, letter->length++);
        letter->text[0] = '\n';
    }
    (void)cryo_write_all(CRYO_STDERR_FD, letter->text, letter->length);
}

enum delivery {
    DELIVERY_NOT_BEGUN,
    DELIVERY_LATE,
    DELIVERY_DONE,
};

/* With no suffix it goes to stderr. */
static enum delivery post(struct cryo_writer *writer, void (*work)(void *), const char *suffix,
                          const char *text)
{
    struct cryo_timed_call *timed_call = suffix ? &writer->for_files : &writer->for_stderr;
    const size_t size = sizeof(struct letter) + strlen(text) + 1;

    if (suffix && writer->was_removed)
        return DELIVERY_DONE;

    const bool can_begin = (!suffix || writer->is_placed) &&
                           !cryo_timed_call_is_stuck(timed_call) && !cryo_await_is_cut_short();
    struct letter *letter = can_begin ? calloc(1, size) : NULL;
    if (!letter)
        return DELIVERY_NOT_BEGUN;
    cryo_append(letter->path, sizeof letter->path, "%s%s", writer->stem, suffix ? suffix : "");
    if (writer->has_report)
        cryo_append(letter->report, sizeof letter->report, "%s.json", writer->stem);
    letter->permissions = writer->permissions;
    letter->files_acl = writer->files_acl;
    letter->length = strlen(text);
    memcpy(letter->text, text, letter->length + 1);

    const bool is_done = cryo_timed_call_run(timed_call, work, letter, size, writer->deadline_s);
    writer->was_removed |= letter->finds_removed;
    writer->failure = letter->failure ? letter->failure : writer->failure;
    writer->has_report |= work == replace && is_done && !letter->failure;
    writer->said_bytes += suffix ? 0 : letter->length;
    free(letter);
    return is_done ? DELIVERY_DONE : DELIVERY_LATE;
}

bool cryo_writer_save_report(struct cryo_writer *writer, const char *text)
{
    return post(writer, replace, ".json", text) == DELIVERY_DONE;
}

void cryo_writer_add(struct cryo_writer *writer, enum cryo_tail tail, const char *text)
{
    const size_t used = writer->waiting[tail] ? strlen(writer->waiting[tail]) : 0;
    const size_t size = used + strlen(text) + 1;
    char *longer = size <= MAX_WAITING_BYTES ? realloc(writer->waiting[tail], size) : NULL;

    if (longer) {
        cryo_copy(longer + used, size - used, text);
        writer->waiting[tail] = longer;
    }
}

void cryo_writer_flush(struct cryo_writer *writer)
{
    static const char *const suffixes[CRYO_TAIL_COUNT] = {NULL, ".log", ".trace"};

    for (enum cryo_tail tail = 0; tail < CRYO_TAIL_COUNT; tail++) {
        if (writer->waiting[tail] && post(writer, suffixes[tail] ? append : speak, suffixes[tail],
                                          writer->waiting[tail]) != DELIVERY_NOT_BEGUN) {
            free(writer->waiting[tail]);
            writer->waiting[tail] = NULL;
        }
    }
}
