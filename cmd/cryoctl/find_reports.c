#include "find_reports.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <unistd.h>

#include "commands.h"
#include "io/await.h"
#include "util/units.h"

static const double FIRST_PROGRESS_S = 1;
static const double TERMINAL_PROGRESS_S = 0.2;
static const double LOGGED_PROGRESS_S = 10;

/* cryo-JOBID.NODE.json is a second view of a job, and is passed over. */
static bool is_report_name(const char *name)
{
    const char *id = cryo_after(name, "cryo-");
    const size_t digits = id ? strspn(id, "0123456789") : 0;

    return digits > 0 && cryo_equal(id + digits, ".json");
}

static void end_progress(struct cryo_harvest *harvest)
{
    if (harvest->shows_progress)
        fprintf(stderr, "\r%*s\r", 70, "");
    harvest->shows_progress = false;
}

static void show_progress(struct cryo_harvest *harvest)
{
    const double now_s = cryo_now_s();

    if (now_s < harvest->next_progress_s)
        return;
    harvest->shows_progress = isatty(STDERR_FILENO);
    harvest->next_progress_s =
        now_s + (harvest->shows_progress ? TERMINAL_PROGRESS_S : LOGGED_PROGRESS_S);
    fprintf(stderr, "cryoctl: %zu reports in %zu directories so far%c", harvest->reports,
            harvest->directories, harvest->shows_progress ? '\r' : '\n');
}

static void skip(struct cryo_harvest *harvest, const char *path, const char *cause)
{
    end_progress(harvest);
    cryo_complain("skipped %s: %s", path, cause);
    harvest->skipped++;
}

static bool take(struct cryo_harvest *harvest, const char *path)
{
    struct cryo_error cause;
    json_t *report = cryo_report_load(path, false, NULL, &cause);

    if (!report) {
        skip(harvest, path, cause.text);
        return true;
    }

    const struct cryo_summary job = cryo_summary_of(report);
    json_decref(report);
    harvest->reports++;
    return cryo_census_add(&harvest->census, &job);
}

static int visit(struct cryo_harvest *harvest, const FTSENT *entry, struct cryo_error *error)
{
    const bool is_named = entry->fts_level == FTS_ROOTLEVEL;

    switch (entry->fts_info) {
    case FTS_D:
        harvest->directories++;
        return 0;
    case FTS_DP:
    case FTS_DC:
        return 0;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        if (is_named)
            return cryo_fail(error, "%.400s: %s", entry->fts_path, strerror(entry->fts_errno));
        skip(harvest, entry->fts_path, strerror(entry->fts_errno));
        return 0;
    default:
        return !(is_named || is_report_name(entry->fts_name)) || take(harvest, entry->fts_path)
                   ? 0
                   : cryo_fail(error, "out of memory");
    }
}

int cryo_harvest(struct cryo_harvest *harvest, char *const *paths, struct cryo_error *error)
{
    FTS *tree = fts_open(paths, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOSTAT | FTS_NOCHDIR, NULL);
    int result = tree ? 0 : cryo_fail(error, "cannot look there: %s", strerror(errno));

    harvest->next_progress_s = cryo_now_s() + FIRST_PROGRESS_S;
    for (const FTSENT *entry = NULL; result == 0 && (entry = fts_read(tree));) {
        result = visit(harvest, entry, error);
        show_progress(harvest);
    }
    if (tree)
        fts_close(tree);
    end_progress(harvest);
    cryo_census_sort(&harvest->census);
    return result;
}
