/* What the scanner's tests share. */
#ifndef CRYO_TESTS_SCANNING_H
#define CRYO_TESTS_SCANNING_H

#include "apps/scan.h"
#include "config/settings.h"
#include "unit.h"

static inline const struct cryo_catalog *usual_catalog(void)
{
    static struct cryo_settings *settings;

    if (!settings)
        settings = cryo_settings_default(CRYO_MODE_ENFORCE);
    return settings->catalog;
}

static inline struct cryo_scan_result scan_with(const struct cryo_catalog *catalog,
                                                const char *script)
{
    char *env[] = {
        "WORKER=/opt/bin/cryosparcw", "HOME=/home/me",  "IMAGE=/opt/relion.sif",
        "MOUNTS=--nv -B /data",       "SLURM_NTASKS=2", "BASH_FUNC_exported_work%%=() { ./run; }"};
    char *argv[] = {"job.sh", "topaz", "train"};
    struct cryo_scan_result scan_result;

    cryo_scan(catalog,
              &(struct cryo_scan_input){script, argv, CRYO_COUNT(argv), env, CRYO_COUNT(env)},
              &scan_result);
    return scan_result;
}

static inline struct cryo_scan_result scan(const char *script)
{
    return scan_with(usual_catalog(), script);
}

/* Prints the script if it fails, so that one run shows all that do. */
static inline bool fails(bool holds, const char *script, const struct cryo_scan_result *found)
{
    if (holds && !found->incomplete)
        return false;
    print_error("`%s`: %s %s\n", script, found->mixed_by,
                found->mixed_why ? found->mixed_why : "is plain");
    return true;
}

/* Each script must be read to its end, and the condition must hold for its result, `found`. */
#define EACH(condition, ...)                                                                       \
    do {                                                                                           \
        const char *const scripts[] = {__VA_ARGS__};                                               \
        size_t failures = 0;                                                                       \
                                                                                                   \
        for (size_t i = 0; i < CRYO_COUNT(scripts); i++) {                                         \
            const struct cryo_scan_result found = scan(scripts[i]);                                \
            failures += fails(condition, scripts[i], &found);                                      \
        }                                                                                          \
        assert_int_equal(failures, 0);                                                             \
    } while (0)

#define PLAIN(...) EACH(!found.mixed_why, __VA_ARGS__)
#define MIXED(...) EACH(found.mixed_why, __VA_ARGS__)
#define MIXED_BY(name, ...) EACH(found.mixed_why &&cryo_equal(found.mixed_by, name), __VA_ARGS__)

#endif
