/* cryoctl doctor */
#include <stdio.h>

#include "checks.h"
#include "commands.h"
#include "terminal.h"
#include "util/fields.h"

static const char HELP[] =
    "usage: cryoctl doctor [--node=NAME] [--topology=FILE] [--json]\n"
    "\n"
    "Checks the installation, as seen from this machine, and gives the fix for each\n"
    "finding. Run it on the controller and on each kind of node. It changes nothing.\n"
    "\n"
    "  --node=NAME      this machine's name in slurm.conf, if that is not found\n"
    "  --topology=FILE  take cores and GPUs from `lstopo --whole-io FILE.xml`\n"
    "  --json           print JSON\n"
    "\n"
    "The status is 1 if there is a fault, 0 if there are at most warnings, and 2 on\n"
    "an error.\n"
    "\n"
    "example: ssh g1 cryoctl doctor\n";

/* In this order, since the settings' path comes from plugstack.conf. */
static const struct {
    const char *name;
    void (*run)(struct cryo_checkup *checkup);
} CHECKS[] = {
    {"filter", cryo_check_filter},
    {"order", cryo_check_order},
    {"spank", cryo_check_spank},
    {"settings", cryo_check_settings},
    {"controller", cryo_check_controller},
    {"select", cryo_check_select},
    {"confinement", cryo_check_confinement},
    {"cores", cryo_check_cores},
    {"gpu-types", cryo_check_gpu_types},
    {"routing", cryo_check_routing},
    {"state", cryo_check_state},
    {"cache", cryo_check_cache},
    {"ptrace", cryo_check_ptrace},
    {"nvml", cryo_check_nvml},
};

static const struct {
    const char *name;
    enum cryo_style style;
} LEVELS[] = {
    {"ok", CRYO_GOOD}, {"skipped", CRYO_PLAIN}, {"warning", CRYO_WARNING}, {"fault", CRYO_BAD}};

enum {
    LEVEL_COLUMNS = 9,
    CHECK_COLUMNS = 13,
};

void cryo_find(struct cryo_checkup *checkup, enum cryo_level level, const char *format, ...)
{
    char text[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    char *fix = strrchr(text, '\n');
    if (fix) {
        *fix++ = '\0';
        cryo_make_printable(fix);
    }
    cryo_make_printable(text);
    json_array_append_new(checkup->scan_result,
                          json_pack("{s:s, s:s, s:o, s:o}", "check", checkup->check, "level",
                                    LEVELS[level].name, "text", cryo_json_text_or_null(text), "fix",
                                    cryo_json_text_or_null(fix)));
}

static enum cryo_level level_of(const json_t *finding)
{
    enum cryo_level level = CRYO_LEVEL_FAULT;

    while (level > CRYO_LEVEL_OK &&
           !cryo_equal(cryo_json_text(finding, "level"), LEVELS[level].name))
        level--;
    return level;
}

static void print_finding(const json_t *finding)
{
    const enum cryo_level level = level_of(finding);
    const char *check = cryo_json_text(finding, "check");
    const char *text = cryo_json_text(finding, "text");
    const char *fix = cryo_json_text(finding, "fix");

    cryo_print_cell(LEVELS[level].style, LEVELS[level].name, LEVEL_COLUMNS);
    if (!text) {
        puts(check);
        return;
    }
    cryo_print_cell(CRYO_PLAIN, check, CHECK_COLUMNS);
    cryo_print_wrapped(LEVEL_COLUMNS + CHECK_COLUMNS, "%s", text);
    if (fix) {
        printf("%*s", LEVEL_COLUMNS + CHECK_COLUMNS, "fix: ");
        cryo_print_wrapped(LEVEL_COLUMNS + CHECK_COLUMNS, "%s", fix);
    }
}

static void print_summary(const struct cryo_settings *settings, size_t faults, size_t warnings)
{
    const struct cryo_rules *partitions = settings->partitions.items;
    char others[1024] = "";

    for (size_t i = 0; i < settings->partitions.count; i++) {
        if (partitions[i].mode == settings->site.mode)
            continue;
        if (others[0])
            cryo_append(others, sizeof others, ", ");
        else
            cryo_append(others, sizeof others, ", but %s in ", cryo_mode_name(partitions[i].mode));
        cryo_append(others, sizeof others, "%s", partitions[i].name);
    }
    putchar('\n');
    cryo_print_wrapped(0, "%zu fault%s and %zu warning%s. The mode is %s%s.", faults,
                       cryo_plural(faults), warnings, cryo_plural(warnings),
                       cryo_mode_name(settings->site.mode), others);
}

static enum cryo_exit examine(struct cryo_checkup *checkup, bool as_json)
{
    size_t counts[CRYO_COUNT(LEVELS)] = {0};

    for (size_t i = 0; i < CRYO_COUNT(CHECKS); i++) {
        const size_t before = json_array_size(checkup->scan_result);

        checkup->check = CHECKS[i].name;
        CHECKS[i].run(checkup);
        if (CHECKS[i].run == cryo_check_settings && !checkup->settings)
            return cryo_give_up(&(struct cryo_error){"out of memory"});
        if (json_array_size(checkup->scan_result) == before)
            cryo_find(checkup, CRYO_LEVEL_OK, "%s", "");
    }
    for (size_t i = 0; i < json_array_size(checkup->scan_result); i++) {
        counts[level_of(json_array_get(checkup->scan_result, i))]++;
        if (!as_json)
            print_finding(json_array_get(checkup->scan_result, i));
    }

    const size_t faults = counts[CRYO_LEVEL_FAULT];
    const size_t warnings = counts[CRYO_LEVEL_WARNING];
    const struct cryo_settings *in_force =
        checkup->controller ? checkup->controller : checkup->settings;
    const char *mode = cryo_mode_name(in_force->site.mode);
    if (as_json)
        cryo_print_json(json_pack("{s:I, s:I, s:s, s:O}", "faults", (json_int_t)faults, "warnings",
                                  (json_int_t)warnings, "mode", mode, "findings",
                                  checkup->scan_result));
    else
        print_summary(in_force, faults, warnings);
    return faults ? CRYO_EXIT_FINDING : CRYO_EXIT_OK;
}

enum cryo_exit cryo_doctor_command(int argc, char **argv)
{
    static struct cryo_checkup checkup;
    struct cryo_error error;
    bool as_json = false;

    for (int option = 0; (option = cryo_setup_option(&checkup.setup, argc, argv, &error)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? cryo_give_help(HELP) : cryo_give_up(&error);
        as_json |= option == 'j';
    }
    cryo_fail(&error, "doctor takes only options; see `cryoctl doctor --help`");
    checkup.scan_result = json_array();

    const enum cryo_exit status = optind == argc && cryo_setup_gather(&checkup.setup, &error) == 0
                                      ? examine(&checkup, as_json)
                                      : cryo_give_up(&error);
    json_decref(checkup.scan_result);
    cryo_settings_destroy(checkup.settings);
    cryo_settings_destroy(checkup.controller);
    cryo_setup_free(&checkup.setup);
    return status;
}
