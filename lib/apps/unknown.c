/* Tells an unknown command that only runs an installed program from one that may run user code. */
#include "apps/unknown.h"

#include <stdio.h>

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

static bool is_data_file(struct cryo_budget *budget, const struct cryo_word *word)
{
    const char *dot = strrchr(word->text, '.');

    return dot && cryo_listed(budget, data_suffixes, dot, strlen(dot));
}

/* As in `poetry run python -m fit`. */
static bool names_launcher(struct cryo_scanner *scanner, const struct cryo_word *word)
{
    const struct cryo_entry *entry =
        cryo_catalog_match(scanner->catalog, &scanner->budget, *word, (struct cryo_word){"-", 1, 0})
            .entry;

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

        if (!cryo_spend(budget, CRYO_COST_STEP + word->length) ||
            (is_bare(word) ? names_launcher(scanner, word) : !is_data_file(budget, word)))
            return false;
    }
    return name->length < CRYO_NAME_SIZE && is_bare(name) && !command->document.text &&
           !cryo_listed(budget, code_runners, name->text, name->length) &&
           !is_exported_function(scanner, name);
}
