/*
 * Helpers that the scanner's parts share: the nesting limit, and recording why a script is mixed.
 */
#include "apps/scanner.h"

#include "options/options.h"

enum {
    MAX_DEPTH = 48
};

bool cryo_scanner_enter(struct cryo_scanner *scanner)
{
    if (scanner->depth == MAX_DEPTH)
        scanner->budget.exhausted = true;
    if (!cryo_spend(&scanner->budget, CRYO_COST_STEP))
        return false;
    scanner->depth++;
    return true;
}

void cryo_scanner_leave(struct cryo_scanner *scanner)
{
    scanner->depth--;
}

/* Only the first reason goes into the record. */
static void note_mixed(struct cryo_scanner *scanner, const char *name, const char *why)
{
    scanner->starts.mixed_count += !scanner->is_defining;
    if (scanner->scan_result->mixed_why || scanner->is_defining)
        return;
    cryo_copy(scanner->scan_result->mixed_by, sizeof scanner->scan_result->mixed_by, name);
    scanner->scan_result->mixed_why = why;
}

void cryo_mixed(struct cryo_scanner *scanner, const char *name, const char *why)
{
    scanner->scan_result->may_scale_with_cpus |= !scanner->is_defining;
    note_mixed(scanner, name, why);
}

/* Other users can read the record, so it gets a short file name or none. */
void cryo_mixed_by_program(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why)
{
    /* The budget does not cover reading the name again for every later reason. */
    const char *name = scanner->scan_result->mixed_why ? "" : cryo_basename(path->text);

    note_mixed(scanner, cryo_is_name(name) ? name : "a command", why);
}

void cryo_mixed_by_command(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why)
{
    scanner->scan_result->may_scale_with_cpus |= !scanner->is_defining;
    cryo_mixed_by_program(scanner, path, why);
}

void cryo_expect_syntax(struct cryo_scanner *scanner, bool is_valid)
{
    if (!is_valid)
        cryo_mixed(scanner, "the script", "has syntax that is not understood");
}

void cryo_mixed_by_overlap(struct cryo_scanner *scanner)
{
    scanner->scan_result->runs_side_by_side = true;
    note_mixed(scanner, "the script", "starts programs side by side");
}

struct cryo_match cryo_match_file(struct cryo_scanner *scanner, const struct cryo_word *path,
                                  const char *subcommand)
{
    return cryo_catalog_match(scanner->catalog, &scanner->budget, cryo_word_basename(path),
                              cryo_word_of(subcommand, strlen(subcommand)));
}

void cryo_note_program(struct cryo_scanner *scanner)
{
    scanner->starts.programs++;
    if (scanner->starts.in_background)
        cryo_mixed_by_overlap(scanner);
}
