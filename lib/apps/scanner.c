/* The limit on nesting, and the one place where a script is found to be mixed. */
#include "apps/scanner.h"

#include "util/text.h"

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

/* Counts an objection, and returns whether it is the one for the record. */
static bool object(struct cryo_scanner *scanner)
{
    scanner->starts.objections += !scanner->is_defining;
    return !scanner->scan_result->mixed_why && !scanner->is_defining;
}

static void note_mixed(struct cryo_scanner *scanner, const char *name, const char *why)
{
    if (!object(scanner))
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
    static const char name_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-";

    if (!object(scanner))
        return;
    const struct cryo_word name = cryo_word_basename(path);
    const bool is_fit = name.length > 0 && name.length < CRYO_NAME_SIZE &&
                        strspn(name.text, name_characters) == name.length;
    note_mixed(scanner, is_fit ? name.text : "a command", why);
}

void cryo_mixed_by_command(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why)
{
    scanner->scan_result->may_scale_with_cpus |= !scanner->is_defining;
    cryo_mixed_by_program(scanner, path, why);
}

void cryo_mixed_by_syntax(struct cryo_scanner *scanner)
{
    cryo_mixed(scanner, "the script", "has syntax that is not understood");
}

void cryo_mixed_by_overlap(struct cryo_scanner *scanner)
{
    scanner->scan_result->runs_side_by_side = true;
    note_mixed(scanner, "the script", "starts programs side by side");
}

void cryo_note_program(struct cryo_scanner *scanner)
{
    scanner->starts.programs++;
    if (scanner->starts.in_background)
        cryo_mixed_by_overlap(scanner);
}
