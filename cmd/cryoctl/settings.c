/* cryoctl settings: checks cryo.json, and prints the settings that result. */
#include <stdio.h>

#include "commands.h"
#include "io/exempt_users.h"
#include "io/settings_file.h"

static const char HELP[] =
    "usage: cryoctl settings [FILE]\n"
    "\n"
    "Checks cryo.json, and prints every setting that it gives, defaults included, as\n"
    "JSON. Without FILE it reads the one beside $SLURM_CONF, else in /etc/slurm.\n"
    "The status is 1 if the file is broken, has a key or user that is unknown, or has\n"
    "a number that needs a unit.\n"
    "\n"
    "example: cryoctl settings draft.json | jq .partitions\n";

enum cryo_exit cryo_settings_command(int argc, char **argv)
{
    struct cryo_settings_file file;
    struct cryo_error error;

    if (argc > 1 && (cryo_equal(argv[1], "--help") || cryo_equal(argv[1], "-h")))
        return cryo_give_help(HELP);
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        cryo_complain("usage: cryoctl settings [FILE]");
        return CRYO_EXIT_ERROR;
    }
    cryo_settings_file_read(argc > 1 ? argv[1] : NULL, getenv("SLURM_CONF"), &file);
    struct cryo_settings *settings = cryo_settings_file_parse(&file, &error);
    free(file.text);
    if (!settings) {
        cryo_complain("%s", error.text);
        return CRYO_EXIT_FINDING;
    }
    if (file.absent)
        cryo_complain("there is no cryo.json, so these are the defaults");
    cryo_settings_resolve_users(settings);
    for (size_t i = 0; i < settings->warning_count; i++)
        cryo_complain("%s: %s", file.path, settings->warnings[i]);

    json_t *shown = cryo_settings_to_json(settings);
    const enum cryo_exit status = settings->warning_count ? CRYO_EXIT_FINDING : CRYO_EXIT_OK;
    json_dumpf(shown, stdout,
               JSON_INDENT(2) | JSON_SORT_KEYS | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    putchar('\n');
    json_decref(shown);
    cryo_settings_destroy(settings);
    return status;
}
