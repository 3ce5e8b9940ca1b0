/* Times the scanner on 1 MB and 4 MB of several kinds of script. Prints a line for each kind. */
#include <stdio.h>
#include <stdlib.h>

#include "apps/scan.h"
#include "config/settings.h"
#include "io/await.h"

enum {
    RUNS = 15
};

static const struct {
    const char *name;
    const char *start;
    const char *unit;
} kinds[] = {
    {"comments", "", "# Movie %d was collected on the second day, and looked fine on the screen\n"},
    {"a here-document", "cat >list <<EOF\n",
     "Movies/FoilHole_%d_Data_fractions.tiff 1.06 300 2.7\n"},
    {"other commands", "",
     "cp -p \"$DATA/Movies/FoilHole_%d_fractions.tiff\" /scratch/job/ || exit 1\n"},
    {"cryo-EM commands", "",
     "MotionCor2 -InTiff Movies/FoilHole_%d_fractions.tiff -OutMrc $OUT/aligned.mrc -Patch 5 5 "
     "-Gpu 0 >log\n"},
    {"RELION commands", "",
     "srun -n1 relion_image_handler --i Extract/job007/FoilHole_%d.mrcs --o small.mrcs "
     "--rescale_angpix 4 --j 2\n"},
};

static double best_ms(const struct cryo_catalog *catalog, size_t kind, size_t size)
{
    char *script = calloc(size + 256, 1);
    double best_s = 1e9;

    if (!script)
        exit(1);
    size_t used = (size_t)sprintf(script, "#!/bin/bash\ncryosparcw run\n%s", kinds[kind].start);
    for (unsigned line = 0; used < size; line++) {
        const char *unit = kinds[kind].unit;
        const char *number = strstr(unit, "%d");

        used += (size_t)sprintf(script + used, "%.*s%u%s", (int)(number - unit), unit,
                                line * line % 99991, number + 2);
    }
    for (int run = 0; run < RUNS; run++) {
        struct cryo_scan_result scan_result;
        const double start_s = cryo_now_s();

        cryo_scan(catalog, &(struct cryo_scan_input){.script = script}, &scan_result);
        const double took_s = cryo_now_s() - start_s;
        best_s = CRYO_MIN(best_s, took_s);
        /* A larger script may pass the budget, and is then given up on. */
        if (!scan_result.profile || (scan_result.incomplete && size <= 1 << 20))
            exit(1);
    }
    free(script);
    return best_s * 1000;
}

int main(void)
{
    struct cryo_settings *settings = cryo_settings_default(CRYO_MODE_ENFORCE);

    for (size_t kind = 0; settings && kind < CRYO_COUNT(kinds); kind++) {
        const double one_ms = best_ms(settings->catalog, kind, 1000000);

        printf("%s\t%.3f\t%.3f\n", kinds[kind].name, one_ms,
               best_ms(settings->catalog, kind, 4000000) / one_ms);
    }
    cryo_settings_destroy(settings);
    return 0;
}
