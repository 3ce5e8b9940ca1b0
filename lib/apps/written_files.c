/* Remembers, by name, the files that may hold the job's size or may replace a known program. */
#include "apps/written_files.h"

#include "apps/job_size.h"

/* The directory is left out, since the script may change its own. */
static uint64_t name_hash(struct cryo_scanner *scanner, const struct cryo_word *path)
{
    const struct cryo_word name = cryo_word_basename(path);

    cryo_spend(&scanner->budget, 2 * (CRYO_COST_STEP + name.length) + scanner->flow.file_count);
    return cryo_hash(CRYO_HASH_START, name.text, name.length);
}

static void remember(struct cryo_scanner *scanner, const struct cryo_word *path, unsigned marks)
{
    struct cryo_flow *flow = &scanner->flow;
    size_t i = 0;

    if (!marks || cryo_after(path->text, "/dev/null"))
        return;
    const uint64_t hash = name_hash(scanner, path);
    while (i < flow->file_count && flow->files[i].name_hash != hash)
        i++;
    if (i == CRYO_COUNT(flow->files)) {
        cryo_size_use(scanner, marks);
        if (marks & CRYO_MARK_HIDDEN)
            cryo_mixed_by_command(scanner, path, "is written by the script");
        return;
    }
    flow->files[i].name_hash = hash;
    flow->files[i].marks |= marks;
    flow->file_count = CRYO_MAX(flow->file_count, i + 1);
}

static unsigned marks_in_files(struct cryo_scanner *scanner, struct cryo_argv paths)
{
    const struct cryo_flow *flow = &scanner->flow;
    unsigned marks = 0;

    for (size_t i = 0; flow->file_count && i < paths.count && !scanner->budget.exhausted; i++) {
        const uint64_t hash = name_hash(scanner, &paths.words[i]);

        for (size_t file = 0; file < flow->file_count; file++)
            if (flow->files[file].name_hash == hash)
                marks |= flow->files[file].marks;
    }
    return marks;
}

unsigned cryo_size_in_files(struct cryo_scanner *scanner, struct cryo_argv paths)
{
    return marks_in_files(scanner, paths) & CRYO_SIZE_MARKS;
}

void cryo_note_output(struct cryo_scanner *scanner, const struct cryo_word *path, unsigned marks)
{
    remember(scanner, path, marks & CRYO_SIZE_MARKS);
    if (!(marks & CRYO_MARK_HIDDEN))
        return;
    const struct cryo_match match = cryo_match_file(scanner, path, "");
    if ((match.entry && match.entry->profile && match.is_proof) ||
        cryo_is_environment_file(&scanner->budget, path))
        cryo_mixed_by_command(scanner, path, "is written by the script");
}

/* A target named like a program (ctffind) is usually a directory, so it matters only if run. */
void cryo_note_transfer(struct cryo_scanner *scanner, struct cryo_argv arguments)
{
    const struct cryo_word *target = NULL;

    for (size_t i = 0; i < arguments.count && cryo_spend(&scanner->budget, CRYO_COST_STEP); i++) {
        if (arguments.words[i].text[0] == '-')
            continue;
        target = &arguments.words[i];
        /* What goes into a directory keeps its name. */
        const struct cryo_word name = cryo_word_basename(target);
        if (cryo_is_environment_file(&scanner->budget, target) ||
            cryo_is_environment_file(&scanner->budget, &name))
            remember(scanner, target, CRYO_MARK_HIDDEN);
    }
    if (!target || target->length == 0 || strchr("/.", target->text[target->length - 1]))
        return;
    /* Any name in the catalog counts, since it may later be run with the right subcommand. */
    const bool is_known = cryo_match_file(scanner, target, "").is_known_name;
    remember(scanner, target,
             cryo_size_in_files(scanner, arguments) | (is_known ? CRYO_MARK_HIDDEN : 0));
}

void cryo_check_not_copied(struct cryo_scanner *scanner, const struct cryo_word *path)
{
    if (marks_in_files(scanner, (struct cryo_argv){path, 1}) & CRYO_MARK_HIDDEN)
        cryo_mixed_by_command(scanner, path, "is written by the script");
}
