#include "outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sample/proc.h"
#include "util/await.h"
#include "util/file.h"
#include "watch/report.h"

enum {
    MOST_WAITING_BYTES = 256 * 1024
};

struct place {
    char stem[PATH_MAX]; /* comes as the working directory */
    char name[CRYO_NAME_SIZE * 2];
    bool continues;
    mode_t mode;
    struct stat stderr_status;
    char *earlier;
};

/* The report is for those who may read the log, since it quotes from it. */
static void find_place(void *argument)
{
    struct place *place = argument;
    char path[PATH_MAX];

    if (fstat(CRYO_STDERR_FD, &place->stderr_status) == 0 &&
        S_ISREG(place->stderr_status.st_mode) &&
        cryo_proc_fd_link(getpid(), CRYO_STDERR_FD, path, sizeof path)) {
        place->mode = place->stderr_status.st_mode & 0666;
        path[CRYO_MAX(cryo_basename(path) - path - 1, 0)] = '\0';
        if (access(path, W_OK) == 0)
            cryo_copy(place->stem, sizeof place->stem, path);
    }
    cryo_join(place->stem, sizeof place->stem, "/", place->name);
    cryo_copy(path, sizeof path, place->stem);
    cryo_join(path, sizeof path, ".json");
    place->earlier =
        place->continues ? cryo_file_read(path, O_NOFOLLOW, CRYO_LARGEST_REPORT, NULL) : NULL;
}

bool cryo_outlet_place(struct cryo_outlet *outlet, char **earlier)
{
    const struct cryo_brief *brief = outlet->brief;
    const mode_t mask = umask(0);
    /* An earlier run or step may have begun the report. */
    struct place place = {.continues = !brief->is_batch || brief->terms.restarts > 0,
                          .mode = 0666 & ~mask};

    umask(mask);
    cryo_copy(place.stem, sizeof place.stem, brief->directory);
    cryo_append(place.name, sizeof place.name, "cryo-%u%s%s", brief->terms.job_id,
                brief->other_node[0] ? "." : "", brief->other_node);
    if (!cryo_errand_run(&outlet->for_files, find_place, &place, sizeof place, outlet->deadline_s))
        return false;
    cryo_copy(outlet->stem, sizeof outlet->stem, place.stem);
    outlet->mode = place.mode;
    outlet->stderr_status = place.stderr_status;
    outlet->is_placed = true;
    *earlier = place.earlier;
    return true;
}

struct letter {
    char path[PATH_MAX];
    char report[PATH_MAX]; /* if it is named, it must still be there */
    mode_t mode;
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

    if (!finds_removed(letter) &&
        cryo_file_replace(letter->path, letter->text, letter->length, letter->mode) != 0)
        letter->failure = errno;
}

static void append(void *argument)
{
    struct letter *letter = argument;
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW;
    const int fd = finds_removed(letter) ? -1 : open(letter->path, flags, letter->mode);

    if (fd >= 0) {
        (void)cryo_write_all(fd, letter->text, letter->length);
        close(fd);
    }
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
static enum delivery post(struct cryo_outlet *outlet, void (*work)(void *), const char *suffix,
                          const char *text)
{
    struct cryo_errand *errand = suffix ? &outlet->for_files : &outlet->for_stderr;
    const size_t size = sizeof(struct letter) + strlen(text) + 1;

    if (suffix && outlet->was_removed)
        return DELIVERY_DONE;

    const bool can_begin = (!suffix || outlet->is_placed) && !cryo_errand_is_stuck(errand) &&
                           !cryo_await_is_cut_short();
    struct letter *letter = can_begin ? calloc(1, size) : NULL;
    if (!letter)
        return DELIVERY_NOT_BEGUN;
    cryo_join(letter->path, sizeof letter->path, outlet->stem, suffix);
    if (outlet->has_report)
        cryo_join(letter->report, sizeof letter->report, outlet->stem, ".json");
    letter->mode = outlet->mode;
    letter->length = strlen(text);
    memcpy(letter->text, text, letter->length + 1);

    const bool is_done = cryo_errand_run(errand, work, letter, size, outlet->deadline_s);
    outlet->was_removed |= letter->finds_removed;
    outlet->failure = letter->failure ? letter->failure : outlet->failure;
    outlet->has_report |= work == replace && is_done && !letter->failure;
    outlet->said_bytes += suffix ? 0 : letter->length;
    free(letter);
    return is_done ? DELIVERY_DONE : DELIVERY_LATE;
}

bool cryo_outlet_save_report(struct cryo_outlet *outlet, const char *text)
{
    return post(outlet, replace, ".json", text) == DELIVERY_DONE;
}

void cryo_outlet_add(struct cryo_outlet *outlet, enum cryo_tail tail, const char *text)
{
    const size_t used = outlet->waiting[tail] ? strlen(outlet->waiting[tail]) : 0;
    const size_t size = used + strlen(text) + 1;
    char *longer = size <= MOST_WAITING_BYTES ? realloc(outlet->waiting[tail], size) : NULL;

    if (longer) {
        cryo_copy(longer + used, size - used, text);
        outlet->waiting[tail] = longer;
    }
}

void cryo_outlet_flush(struct cryo_outlet *outlet)
{
    static const char *const suffixes[CRYO_TAIL_COUNT] = {NULL, ".log", ".trace"};

    for (enum cryo_tail tail = 0; tail < CRYO_TAIL_COUNT; tail++) {
        if (outlet->waiting[tail] && post(outlet, suffixes[tail] ? append : speak, suffixes[tail],
                                          outlet->waiting[tail]) != DELIVERY_NOT_BEGUN) {
            free(outlet->waiting[tail]);
            outlet->waiting[tail] = NULL;
        }
    }
}
