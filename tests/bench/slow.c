/*
 * Looks for the script of up to 4 MB that costs the scanner most: first among known slow ones,
 * then by changing the slowest at random. Prints the worst time of each stage, and fails if one is
 * over the target. Usage: slow [SECONDS [SEED]]
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "apps/scan.h"
#include "config/settings.h"

enum {
    TARGET_MS = 50,
    PART_SIZE = 160,
    LONG_RUN = 31000,
    ENV_ENTRIES = 50000,
};

/*
 * The script is the start, then the unit until it is full. In both, %d is the unit's number,
 * and %[text] is text repeated to LONG_RUN bytes.
 */
struct recipe {
    char parts[2][PART_SIZE];
    bool has_large_job; /* a large environment, and many arguments */
    double ms;
};

#define SLOW(start, unit)                                                                          \
    {                                                                                              \
        {start, unit}, false, 0                                                                    \
    }

static struct recipe recipes[] = {
    SLOW("Y=%[y]\nnice %[x]%[x] $(", "$Y;"),
    SLOW("Y=%[y]\nnice %[x] $(", "$Y;"),
    SLOW("", ":;"),
    SLOW("", "\n"),
    SLOW("", ")"),
    SLOW("", "a=;"),
    SLOW("", "v%d=$w%d\n"),
    SLOW("", "f%d(){ :;};"),
    SLOW("", "a|"),
    SLOW("", "&<"),
    SLOW("", "%[<a]\n"),
    SLOW("", "%[>a]\n"),
    SLOW("", "a=%d&&"),
    SLOW("", "echo %[$a]\n"),
    SLOW("", "echo %[\"\"]\n"),
    SLOW("", "echo %[`:`]\n"),
    SLOW("", "echo $((%[a+]))\n"),
    SLOW("", "echo %[$SLURM_X]\n"),
    SLOW("", "echo %[SLURM_]\n"),
    SLOW("a='%[a ]'\n", "topaz train $a\n"),
    SLOW("a='%[a ]'\n", "if :; then a=b$a; fi;"),
    SLOW("a=(%[a ])\n", "echo ${a[9]} \"${a[@]}\";"),
    SLOW("", "srun %[-l ]\n"),
    SLOW("", "srun %[--x=1 ]\n"),
    SLOW("", "%[nice ]\n"),
    SLOW("", "%[mpirun ]\n"),
    SLOW("", "relion_refine %[--j ]\n"),
    SLOW("", "sed %[e]\n"),
    SLOW("", "awk print%[|\"]\n"),
    SLOW("", "source %[/]\n"),
    SLOW("", "cat %[<<E ]\nE\n"),
    SLOW("cat <<E\n", "\n"),
    SLOW("", "declare %[-a ]\n"),
    SLOW("", "declare %[a ]\n"),
    SLOW("", "trap : 0;"),
    SLOW("", "test %[a ]\n"),
    SLOW("", "trap 'trap : 0' 0;"),
    SLOW("env >f\n", "cp %[.rc ]\n"),
    SLOW("a=$SLURM_CPUS_PER_TASK\n", "[[ %[$a ] ]]\n"),
    SLOW("ml\n", "echo %[${a:-1}]\n"),
    SLOW("a=$SLURM_NTASKS\n", "%[b=$a ]\n"),
    SLOW("a='%[1 ]'\n", "if :; then a=2$a; fi;"),
    SLOW("f(){ %[ ] :; }\n", "f;"),
    SLOW("env >f\n", "cat %[a ]\n"),
    SLOW("", "while :; do while :; do a=%d; done; done;"),
    {{"", "echo $V%d;"}, true, 0},
    {{"", "shift;"}, true, 0},
    {{"f(){ :; };", "f \"$@\";"}, true, 0},
};

static const char *const fragments[] = {
    " ",
    "\n",
    ";",
    "'",
    "\"",
    "`",
    "\\",
    "$",
    "$(",
    "${",
    "$((",
    "(",
    ")",
    "{ ",
    "}",
    "<<E",
    "\nE\n",
    "<",
    ">",
    "&",
    "&&",
    "||",
    "|",
    "#",
    "a",
    "a=",
    "a+=",
    "$a",
    "\"$@\"",
    ":-",
    "[@]",
    "[",
    "]",
    "=",
    "-",
    "/",
    "%d",
    "%[",
    "%[a]",
    "%[a ]",
    "%[-a ]",
    "%[$a]",
    "%[=]",
    "%[\1]",
    "%[/]",
    "%[ ]",
    "srun ",
    "mpirun ",
    "bash -c ",
    "eval ",
    "if :;then ",
    ";fi;",
    "for a in ",
    ";do ",
    ";done;",
    "[[ ",
    "case a in ",
    "set ",
    "local ",
    "read ",
    "shift;",
    "f()",
    "f ",
    "echo ",
    "sed ",
    "awk ",
    "tee ",
    "let ",
    ". ",
    "tar ",
    "env ",
    "printenv ",
    "$SLURM_A",
    "SLURM_",
    "AreTomo_",
    "relion_",
    "topaz train ",
    "apptainer exec ",
    "$'",
    "! ",
};

static size_t below(unsigned *seed, size_t limit)
{
    return (size_t)rand_r(seed) % limit;
}

/* Stops at end, and returns where it stopped. */
static char *put_part(char *at, const char *end, const char *part, unsigned number)
{
    while (*part && at < end) {
        const size_t run = cryo_after(part, "%[") ? strcspn(part + 2, "]") : 0;

        if (run) {
            for (size_t i = 0; i < LONG_RUN / run * run && at < end; i++)
                *at++ = part[2 + i % run];
            part += 2 + run + (part[2 + run] != '\0');
        } else if (cryo_after(part, "%d")) {
            for (unsigned rest = number; rest && at < end; rest /= 10)
                *at++ = (char)('0' + rest % 10);
            part += 2;
        } else {
            *at++ = *part++;
        }
    }
    return at;
}

/* Of this thread alone, so that a busy machine does not count. */
static double cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The best of three runs, or of fewer once one is under to_beat_ms. */
static double measure(const struct cryo_catalog *catalog, const struct recipe *recipe,
                      double to_beat_ms)
{
    static char script[CRYO_MAX_SCRIPT_BYTES + 1];
    static char *strings[ENV_ENTRIES];
    const char *end = script + CRYO_MAX_SCRIPT_BYTES;
    const size_t count = recipe->has_large_job ? ENV_ENTRIES : 0;
    char *at = put_part(script, end, recipe->parts[0], 0);
    double best_ms = 1e9;

    for (unsigned number = 1; at < end && recipe->parts[1][0]; number++)
        at = put_part(at, end, recipe->parts[1], number);
    *at = '\0';
    for (size_t i = 0; i < count; i++)
        strings[i] = "V=a";
    for (int run = 0; run < 3 && best_ms > to_beat_ms; run++) {
        struct cryo_scan_result scan_result;
        const double start_ms = cpu_ms();

        cryo_scan(catalog, &(struct cryo_scan_input){script, strings, count, strings, count},
                  &scan_result);
        const double took_ms = cpu_ms() - start_ms;
        best_ms = CRYO_MIN(best_ms, took_ms);
    }
    return best_ms;
}

/* Puts a fragment in, takes a few bytes out, or both. */
static void mutate(struct recipe *recipe, unsigned *seed)
{
    char *part = recipe->parts[below(seed, 3) > 0];
    const size_t length = strlen(part);
    const size_t start = below(seed, length + 1);
    const size_t cut = below(seed, 2) ? below(seed, 6) : 0;
    const char *fragment = below(seed, 4) ? fragments[below(seed, CRYO_COUNT(fragments))] : "";
    char changed[PART_SIZE];

    snprintf(changed, sizeof changed, "%.*s%s%s", (int)start, part, fragment,
             part + CRYO_MIN(start + cut, length));
    memcpy(part, changed, strlen(changed) + 1);
    recipe->has_large_job ^= below(seed, 30) == 0;
}

static void print_part(const char *part)
{
    for (; *part; part++)
        printf((unsigned char)*part < ' ' ? "\\x%02x" : "%c", *part);
}

/* Returns whether the worst is within the target. */
static bool report(const char *stage, size_t tried)
{
    const struct recipe *worst = recipes;

    for (size_t i = 0; i < CRYO_COUNT(recipes); i++)
        if (recipes[i].ms > worst->ms)
            worst = &recipes[i];
    printf("%s\t%.1f\t%d\t%zu tried; ", stage, worst->ms, TARGET_MS, tried);
    print_part(worst->parts[0]);
    printf(" then ");
    print_part(worst->parts[1]);
    printf("%s\n", worst->has_large_job ? ", in a large job" : "");
    return worst->ms <= TARGET_MS;
}

int main(int argc, char **argv)
{
    struct cryo_settings *settings = cryo_settings_default(CRYO_MODE_ENFORCE);
    const double seconds = argc > 1 ? strtod(argv[1], NULL) : 30;
    unsigned seed = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 1;
    size_t tried = 0;

    if (!settings)
        return 1;
    for (size_t i = 0; i < CRYO_COUNT(recipes); i++)
        recipes[i].ms = measure(settings->catalog, &recipes[i], 0);
    bool is_within = report("known slow scripts", CRYO_COUNT(recipes));

    /* Each recipe is mutated separately, so that one kind of script does not crowd out the rest. */
    for (const double end_ms = cpu_ms() + seconds * 1000; cpu_ms() < end_ms; tried++) {
        struct recipe *parent = &recipes[below(&seed, CRYO_COUNT(recipes))];
        struct recipe child = *parent;

        for (size_t changes = 1 + below(&seed, 3); changes > 0; changes--)
            mutate(&child, &seed);
        child.ms = measure(settings->catalog, &child, parent->ms);
        if (child.ms > parent->ms)
            *parent = child;
    }
    is_within &= report("a search for slower ones", tried);
    cryo_settings_destroy(settings);
    return !is_within;
}
