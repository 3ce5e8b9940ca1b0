/* What a known program's arguments say: whether it does any work, its type, and its threads. */
#include "apps/program.h"

#include <ctype.h>
#include <strings.h>

#include "apps/size.h"
#include "apps/written.h"
#include "options/options.h"

/* Many parsers take any prefix of a long option. Shorter ones than `shortest` mean other things. */
static bool abbreviates(const struct cryo_word *word, const char *option, size_t shortest)
{
    return word->length >= shortest && strncasecmp(option, word->text, word->length) == 0;
}

static bool is_help_option(const struct cryo_word *word)
{
    const char letter = (char)tolower((unsigned char)word->text[word->text[1] == '-' ? 2 : 1]);

    if (letter == 'h')
        return cryo_word_is(word, "-h") || abbreviates(word, "--help", strlen("--h")) ||
               abbreviates(word, "-help", strlen("-hel")) || cryo_after(word->text, "--help-") ||
               cryo_after(word->text, "--help=");
    if (letter == 'v')
        return cryo_word_is(word, "-V") || abbreviates(word, "--version", strlen("--vers")) ||
               abbreviates(word, "-version", strlen("-vers"));
    return cryo_word_is(word, "-?") || cryo_word_is(word, "--usage");
}

bool cryo_asks_for_help(struct cryo_budget *budget, struct cryo_argv command)
{
    for (size_t i = 1; i < command.count && cryo_spend(budget, CRYO_COST_STEP); i++) {
        const struct cryo_word *word = &command.words[i];
        const bool may_be_value = word[-1].text[0] == '-';

        if (word->text[0] == '-' && word->length > 1 && is_help_option(word))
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
        const char *word = command.words[i].text;
        const char *value = word[0] == '-' && word[1] == flag[1] ? cryo_after(word, flag) : NULL;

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
    if (!scan_result->profile && scanner->reach != CRYO_REACH_NEVER) {
        scan_result->profile = profile;
        if (!profile->job_file)
            note_type(scan_result, name, command->args);
    }
    scan_result->needs_ranks |= entry->role == CRYO_ROLE_RANKED;
    scanner->starts.proved_lanes += profile->always_threaded && scanner->reach == CRYO_REACH_CALLED;
    scanner->starts.lane_programs += profile->always_threaded;
    for (const char *const *flag = profile->thread_flags; flag && *flag; flag++)
        note_thread_flag(scanner, *flag, command->args);
}
