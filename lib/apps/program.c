/* Reads a program's arguments: whether it does any work, its job type and its thread count. */
#include "apps/program.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "apps/job_size.h"
#include "apps/written_files.h"
#include "options/options.h"

/* Many parsers accept a prefix of a long option. One under `shortest` could be another option. */
static bool abbreviates(const struct cryo_word *word, const char *option, size_t shortest)
{
    return word->length >= shortest && strncasecmp(option, word->text, word->length) == 0;
}

static bool is_help_option(const struct cryo_word *word)
{
    return cryo_is_word_of("-h -V -? --usage", word->text) || cryo_after(word->text, "--help-") ||
           cryo_after(word->text, "--help=") || abbreviates(word, "--help", strlen("--h")) ||
           abbreviates(word, "-help", strlen("-hel")) ||
           abbreviates(word, "--version", strlen("--vers")) ||
           abbreviates(word, "-version", strlen("-vers"));
}

bool cryo_asks_for_help(struct cryo_budget *budget, struct cryo_argv command)
{
    for (size_t i = 1; i < command.count && cryo_spend(budget, CRYO_COST_STEP); i++) {
        const struct cryo_word *word = &command.words[i];
        const bool may_be_value = word[-1].text[0] == '-';

        if (word->text[0] == '-' && is_help_option(word))
            return true;
        if (!may_be_value && (cryo_word_is(word, "help") || cryo_word_is(word, "version")))
            return true;
    }
    return false;
}

bool cryo_program_accepts(const struct cryo_entry *entry, struct cryo_argv command)
{
    if (!entry->profile->takes_no_options || entry->role == CRYO_ROLE_SERVER || command.count == 1)
        return true;
    return command.count == 4 && command.words[1].text[0] != '-' &&
           command.words[3].text[0] != '-' &&
           (isdigit((unsigned char)command.words[2].text[0]) || command.words[2].marks);
}

/* --j 4, --j=4 and -j4 */
static void note_thread_flag(struct cryo_scanner *scanner, const char *flag,
                             struct cryo_argv command)
{
    for (size_t i = 1; i < command.count && cryo_spend(&scanner->budget, CRYO_COST_STEP); i++) {
        const char *value = cryo_after(command.words[i].text, flag);

        if (!value || isalpha((unsigned char)*value) || *value == '-' || *value == '_')
            continue;
        value += *value == *CRYO_TEXT_UNSURE;
        if (!*value && i + 1 < command.count)
            value = command.words[i + 1].text;
        cryo_size_note_threads(scanner, flag, value + (*value == '='));
    }
}

/* relion_refine_mpi is of type relion_refine, and `topaz train` of type train. */
static void note_type(struct cryo_scan_result *scan_result, struct cryo_word name,
                      struct cryo_argv command)
{
    const char *subcommand = command.count > 1 ? command.words[1].text : "";
    char *type = scan_result->type;

    if (islower((unsigned char)*subcommand) && !strchr(subcommand, '.') && cryo_is_name(subcommand))
        name = command.words[1];
    if (name.length >= sizeof scan_result->type)
        return;
    memcpy(type, name.text, name.length);
    type[name.length] = '\0';
    if (!cryo_is_name(type))
        type[0] = '\0';

    char *suffix = strrchr(type, '_');
    if (suffix && strcmp(suffix, "_mpi") == 0)
        *suffix = '\0';
}

void cryo_program_note(struct cryo_scanner *scanner, const struct cryo_entry *entry,
                       struct cryo_word name, const struct cryo_command *command)
{
    struct cryo_scan_result *scan_result = scanner->scan_result;
    const struct cryo_profile *profile = entry->profile;

    cryo_note_program(scanner);
    cryo_size_pass(scanner, cryo_argv_marks(command->args) | command->input_marks |
                                cryo_size_in_files(scanner, command->args));
    if (entry->role == CRYO_ROLE_SERVER) {
        scan_result->starts_server = true;
        cryo_mixed_by_command(scanner, command->args.words, "is a master or a GUI");
        return;
    }
    cryo_check_not_copied(scanner, command->args.words);
    if (!scan_result->profile && scanner->reachability != CRYO_NEVER_RUN) {
        scan_result->profile = profile;
        if (!profile->job_file)
            note_type(scan_result, name, command->args);
    }
    scan_result->needs_ranks |= entry->role == CRYO_ROLE_RANKED;
    scanner->starts.proved_lanes +=
        profile->always_threaded && scanner->reachability == CRYO_SURELY_RUN;
    scanner->starts.lane_programs += profile->always_threaded;
    for (const char *const *flag = profile->thread_flags; flag && *flag; flag++)
        note_thread_flag(scanner, *flag, command->args);
}

/* These run the user's code even where no argument names a file. */
static const char code_runners[] = "alias make gmake snakemake nextflow perl R matlab ssh";
static const char data_suffixes[] =
    ".mrc .mrcs .star .cs .tif .tiff .eer .st .mdoc .map .pdb .cif .pkl .csv .log";

/* A word with no slash that is not a file name: `train`, `--fast`, `1.5`, `MotionCor2_1.6.4_x`. */
static bool is_bare(const struct cryo_word *word)
{
    const char *dot = strrchr(word->text, '.');

    return !word->marks && !strchr(word->text, '/') && (!dot || (dot[1] >= '0' && dot[1] <= '9'));
}

/* An argument that is a launcher, as in `poetry run python -m fit`, or a file that is not data. */
static bool may_name_code(struct cryo_scanner *scanner, const struct cryo_word *word)
{
    const char *dot = strrchr(word->text, '.');

    if (!is_bare(word))
        return !dot || !cryo_word_in(&scanner->budget, data_suffixes, dot, strlen(dot));
    const struct cryo_entry *entry = cryo_match_file(scanner, word, "-").entry;
    return entry && entry->launcher;
}

/* Bash passes the functions that the submitting shell exported in variables of this form. */
static bool is_exported_function(struct cryo_scanner *scanner, const struct cryo_word *name)
{
    char variable[CRYO_NAME_SIZE + sizeof "BASH_FUNC_%%"];

    snprintf(variable, sizeof variable, "BASH_FUNC_%s%%%%", name->text);
    const struct cryo_variable *found =
        cryo_variables_get(&scanner->variables, variable, strlen(variable));
    return found && found->value.text;
}

bool cryo_runs_only_a_program(struct cryo_scanner *scanner, const struct cryo_command *command)
{
    struct cryo_budget *budget = &scanner->budget;
    const struct cryo_word *name = command->args.words;

    for (size_t i = 1; i < command->args.count; i++) {
        const struct cryo_word *word = &command->args.words[i];

        if (!cryo_spend(budget, CRYO_COST_STEP + word->length) || may_name_code(scanner, word))
            return false;
    }
    return name->length < CRYO_NAME_SIZE && is_bare(name) && !command->document.text &&
           !cryo_word_in(budget, code_runners, name->text, name->length) &&
           !is_exported_function(scanner, name);
}
