#include "cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cache_sweep.h"
#include "protocol/variables.h"

/* How long removal may take: of the step's own cache, and of what other jobs have left. */
static const double OWN_SWEEP_S = 20;
static const double OTHERS_SWEEP_S = 1;

enum {
    LOCK_TRIES = 200,
    LOCK_PAUSE_US = 10000,
};

static const char *base_of(const struct cryo_step *step)
{
    return step->options.cache == CRYO_CACHE_SSD ? step->settings->cache.ssd
                                                 : step->settings->cache.ram;
}

/* A sweep holds the lock only for a moment, and may unlink it. */
static int share_lock(int caches, const char *name)
{
    char lock_name[NAME_MAX + 1] = "";
    struct stat status;

    cryo_append(lock_name, sizeof lock_name, "%s%s", name, CRYO_LOCK_SUFFIX);
    for (int i = 0; i < LOCK_TRIES; i++) {
        const int lock = openat(caches, lock_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

        if (lock < 0)
            return -1;
        if (flock(lock, LOCK_SH | LOCK_NB) == 0 && fstat(lock, &status) == 0 && status.st_nlink > 0)
            return lock;
        close(lock);
        usleep(LOCK_PAUSE_US);
    }
    errno = EBUSY;
    return -1;
}

/* A directory that is there already is the user's, so root does not look at it. */
static bool make_directory(int caches, const char *name, const struct cryo_step *step)
{
    if (mkdirat(caches, name, 0700) != 0)
        return errno == EEXIST;
    return fchmodat(caches, name, 0700, 0) == 0 &&
           fchownat(caches, name, step->uid, step->gid, AT_SYMLINK_NOFOLLOW) == 0;
}

/*
 * Whether the job's memory lacks room for a RAM cache. The filter marks a batch job that has it.
 * Where no filter has seen the job, a cryo-EM script is trusted to have asked for enough.
 */
static bool is_unreserved(spank_t spank, const struct cryo_step *step)
{
    if (!step->is_batch)
        return cryo_step_getenv(spank, CRYO_ENV_UNRESERVED).text[0] ||
               (step->controller && !step->controller->cache.ram);
    return !cryo_step_getenv(spank, CRYO_ENV_RESERVED).text[0] &&
           (!step->profile || step->controller);
}

static int join(spank_t spank, struct cryo_step *step, struct cryo_error *error)
{
    const bool is_ram = step->options.cache == CRYO_CACHE_RAM;
    char name[NAME_MAX + 1] = "";
    char path[PATH_MAX];

    if (!base_of(step))
        return cryo_fail(error, "this node's cryo.json %s",
                         is_ram ? "switches cache.ram off" : "names no cache.ssd");
    if (is_ram && step->audit)
        return cryo_fail(error, "in audit mode no memory is reserved for it");
    if (is_ram && is_unreserved(spank, step))
        return cryo_fail(error, "no memory was reserved for it when the job was submitted");

    const int caches = cryo_caches_open(base_of(step), true, path, error);
    if (caches < 0)
        return -1;
    cryo_caches_sweep(caches, OTHERS_SWEEP_S);
    /* The same on every node, since a batch script passes its own to ranks elsewhere. */
    cryo_append(name, sizeof name, "job-%u.%u", step->job_id, step->uid);
    step->cache_lock = share_lock(caches, name);

    const bool is_made = step->cache_lock >= 0 && make_directory(caches, name, step);
    const int failure = errno;
    close(caches);
    if (is_made) {
        cryo_append(step->cache, sizeof step->cache, "%s/%s", path, name);
        return 0;
    }
    if (step->cache_lock >= 0)
        close(step->cache_lock);
    return cryo_fail(error, "%s: %s", path, strerror(failure));
}

void cryo_job_cache_join(spank_t spank, struct cryo_step *step)
{
    const bool is_ram = step->options.cache == CRYO_CACHE_RAM;
    struct cryo_error error;

    if (is_ram && step->is_batch && is_unreserved(spank, step))
        (void)spank_setenv(spank, CRYO_ENV_UNRESERVED, "1", 1);
    /* A RAM cache is for any job that asks, cryo-EM or not. */
    if (!(is_ram || (step->profile && step->options.cache == CRYO_CACHE_SSD)) ||
        join(spank, step, &error) == 0)
        return;
    slurm_info("cryo: job %u runs without a cache: %s", step->job_id, error.text);
    if (!step->is_covered || (is_ram && is_unreserved(spank, step)))
        cryo_step_tell(step, "this job runs without a cache: %s", error.text);
}

static void withdraw(spank_t spank)
{
    const struct cryo_step_variable inherited = cryo_step_getenv(spank, CRYO_ENV_CACHE);

    for (const char *const *name = cryo_cache_variables; inherited.text[0] && *name; name++)
        if (cryo_equal(cryo_step_getenv(spank, *name).text, inherited.text))
            (void)spank_unsetenv(spank, *name);
}

void cryo_job_cache_export(spank_t spank, struct cryo_step *step)
{
    const struct cryo_step_variable inherited = cryo_step_getenv(spank, CRYO_ENV_CACHE);
    const bool is_usable = step->cache[0] && access(step->cache, W_OK | X_OK) == 0;

    if (step->cache[0] && !is_usable)
        cryo_step_tell(step, "this job runs without a cache, since it cannot see %s: %s",
                       step->cache, strerror(errno));
    /* What it has inherited is then of no use. */
    if (!is_usable && step->options.cache != CRYO_CACHE_OFF)
        withdraw(spank);
    if (!is_usable)
        return;
    /* A value that the job's script has changed since the batch step began is the user's own. */
    for (const char *const *name = cryo_cache_variables; *name; name++)
        if (!inherited.text[0] || cryo_equal(cryo_step_getenv(spank, *name).text, inherited.text))
            (void)spank_setenv(spank, *name, step->cache, 1);
    (void)spank_setenv(spank, CRYO_ENV_CACHE, step->cache, 1);
}

static void sweep(const char *base, double seconds)
{
    struct cryo_error unused;
    char path[PATH_MAX];
    const int caches = base ? cryo_caches_open(base, false, path, &unused) : -1;

    if (caches < 0)
        return;
    cryo_caches_sweep(caches, seconds);
    close(caches);
}

/* What is left in RAM harms every job, so any job sweeps there. A disk could hang. */
void cryo_job_cache_leave(struct cryo_step *step)
{
    if (step->cache[0]) {
        close(step->cache_lock);
        sweep(base_of(step), OWN_SWEEP_S);
    }
    if (step->settings && (step->is_batch || step->profile) &&
        !(step->cache[0] && step->options.cache == CRYO_CACHE_RAM))
        sweep(step->settings->cache.ram, OTHERS_SWEEP_S);
}
