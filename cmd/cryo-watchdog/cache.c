#include "cache.h"

#include <fts.h>
#include <sys/statvfs.h>

/* A count waits for this many times its cost; or for that many, if the filesystem has filled. */
static const double RARITY = 2000;
static const double RARITY_WHILE_FILLING = 100;
static const double FILLED_MB = 4;
static const double DEADLINE_S = 2;
static const double LAST_DEADLINE_S = 0.08;

/* With no size to go by, a filesystem is full at this much room. */
static const double LEAST_ROOM_MB = 64;

struct survey {
    char path[PATH_MAX];
    double held_mb;
    double room_mb; /* comes as it was at the last count */
    bool is_due;
    bool is_known;
};

static void survey_cache(void *argument)
{
    struct survey *survey = argument;
    char *const roots[] = {survey->path, NULL};
    struct statvfs space;

    if (statvfs(survey->path, &space) != 0)
        return;

    const double room_mb = (double)space.f_bavail * (double)space.f_frsize / CRYO_MB;
    if (!survey->is_due && room_mb > survey->room_mb - FILLED_MB &&
        room_mb < survey->room_mb + FILLED_MB)
        return;
    survey->room_mb = room_mb;

    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    for (const FTSENT *entry = NULL; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F)
            survey->held_mb += (double)entry->fts_statp->st_blocks * 512 / CRYO_MB /
                               (double)CRYO_MAX(entry->fts_statp->st_nlink, 1);
    survey->is_known = tree && fts_close(tree) == 0;
}

static void warn(struct cryo_cache_gauge *gauge, struct cryo_voice *voice, double room_mb)
{
    const struct cryo_brief *brief = voice->outlet.brief;
    const double reserved_mb = (double)brief->cache_mb;
    const struct cryo_shown held = cryo_show_about(gauge->held_mb);

    if (brief->cache_mb && gauge->held_mb > reserved_mb + 1 && !gauge->has_said_over) {
        gauge->has_said_over = true;
        cryo_voice_say(voice,
                       "the RAM cache holds %s, past the %s reserved for it. The rest comes out of "
                       "the job's own memory; raise --cryo-cache",
                       held.text, cryo_show_size(brief->cache_mb).text);
    }
    if (!gauge->has_said_room &&
        (brief->cache_mb ? gauge->held_mb + room_mb + 1 < reserved_mb : room_mb < LEAST_ROOM_MB)) {
        gauge->has_said_room = true;
        cryo_voice_say(voice,
                       "the cache holds %s, and the filesystem of %s has room for only %s more",
                       held.text, brief->cache, cryo_show_about(room_mb).text);
    }
}

void cryo_cache_gauge_read(struct cryo_cache_gauge *gauge, struct cryo_voice *voice, bool is_last)
{
    const double started_s = cryo_now_s();
    const double since_s = started_s - gauge->counted_s;
    struct survey survey = {.room_mb = gauge->room_mb, .is_due = since_s >= RARITY * gauge->cost_s};

    if (!voice->outlet.brief->cache[0] ||
        (!is_last && since_s < RARITY_WHILE_FILLING * gauge->cost_s))
        return;
    cryo_copy(survey.path, sizeof survey.path, voice->outlet.brief->cache);

    const bool is_done = cryo_errand_run(&gauge->errand, survey_cache, &survey, sizeof survey,
                                         is_last ? LAST_DEADLINE_S : DEADLINE_S);
    if (!is_done || survey.is_known) {
        gauge->counted_s = started_s;
        gauge->cost_s = cryo_now_s() - started_s;
    }
    if (!is_done || !survey.is_known)
        return;
    gauge->room_mb = survey.room_mb;
    gauge->is_measured = true;
    gauge->held_mb = survey.held_mb;
    gauge->peak_mb = CRYO_MAX(gauge->peak_mb, survey.held_mb);
    warn(gauge, voice, survey.room_mb);
}
