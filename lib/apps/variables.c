/* A hash table of variables. Values are never changed in place, and are all freed at the end. */
#include "apps/variables.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    CHUNK_SIZE = 16384,
    COST_PER_NEW_BYTE = 3, /* the kernel must supply the page */
    COST_PER_ENV_ENTRY = 6,
};

/* Memory is handed out from chunks, so that a small value costs about what the budget charges. */
struct cryo_chunk {
    struct cryo_chunk *next;
    size_t size;
    size_t used;
    char bytes[];
};

struct cryo_change {
    struct cryo_change *earlier;
    struct cryo_variable *variable;
    struct cryo_word old;
    bool is_local;
};

void cryo_variables_free(struct cryo_variables *variables)
{
    while (variables->chunks) {
        struct cryo_chunk *chunk = variables->chunks;

        variables->chunks = chunk->next;
        free(chunk);
    }
}

void *cryo_variables_allocate(struct cryo_variables *variables, size_t size)
{
    struct cryo_chunk *chunk = variables->chunks;

    size = cryo_round_up(size, sizeof(void *));
    if (!cryo_spend(variables->budget, COST_PER_NEW_BYTE * size))
        return NULL;
    if (!chunk || chunk->size - chunk->used < size) {
        const size_t room = CRYO_MAX(size, CHUNK_SIZE);

        if (!(chunk = malloc(sizeof *chunk + room))) {
            variables->budget->exhausted = variables->budget->lacked_memory = true;
            return NULL;
        }
        *chunk = (struct cryo_chunk){.next = variables->chunks, .size = room};
        variables->chunks = chunk;
    }
    chunk->used += size;
    return chunk->bytes + chunk->used - size;
}

struct cryo_word cryo_variables_copy(struct cryo_variables *variables, struct cryo_word word)
{
    char *copy = cryo_variables_allocate(variables, word.length + 1);

    if (!copy)
        return (struct cryo_word){.text = ""};
    memcpy(copy, word.text, word.length);
    copy[word.length] = '\0';
    word.text = copy;
    return word;
}

static struct cryo_variable **bucket_of(struct cryo_variables *variables, const char *name,
                                        size_t length)
{
    return &variables->buckets[cryo_hash(CRYO_HASH_START, name, length) %
                               CRYO_COUNT(variables->buckets)];
}

struct cryo_variable *cryo_variables_find(struct cryo_variables *variables, const char *name,
                                          size_t length)
{
    if (!cryo_spend(variables->budget, CRYO_COST_STEP + 2 * length))
        return NULL;
    for (struct cryo_variable *variable = *bucket_of(variables, name, length);
         variable && cryo_spend(variables->budget, CRYO_COST_STEP + length);
         variable = variable->next)
        if (variable->name_length == length && memcmp(variable->name, name, length) == 0)
            return variable;
    return NULL;
}

static struct cryo_word from_environment(const struct cryo_variables *variables, const char *name,
                                         size_t length)
{
    struct cryo_budget *budget = variables->budget;

    for (size_t i = 0; i < variables->env_count && cryo_spend(budget, COST_PER_ENV_ENTRY); i++) {
        const char *entry = variables->env[i];

        if (entry && entry[0] == name[0] && cryo_spend(budget, CRYO_COST_STEP + length) &&
            strncmp(entry, name, length) == 0 && entry[length] == '=') {
            const char *text = entry + length + 1;
            const size_t size = strnlen(text, budget->left);

            if (cryo_spend(budget, 2 * size + 1))
                return cryo_word_of(text, size);
        }
    }
    return (struct cryo_word){0};
}

struct cryo_variable *cryo_variables_get(struct cryo_variables *variables, const char *name,
                                         size_t length)
{
    struct cryo_variable *variable = cryo_variables_find(variables, name, length);

    if (variable || !(variable = cryo_variables_allocate(variables, sizeof *variable + length)))
        return variable;
    struct cryo_variable **bucket = bucket_of(variables, name, length);
    *variable = (struct cryo_variable){
        .next = *bucket, .value = from_environment(variables, name, length), .name_length = length};
    variable->is_exported = variable->value.text != NULL;
    memcpy(variable->name, name, length);
    *bucket = variable;
    return variable;
}

void cryo_variables_set(struct cryo_variables *variables, const char *name, size_t length,
                        struct cryo_word value)
{
    struct cryo_variable *variable = cryo_variables_get(variables, name, length);
    struct cryo_change *change = cryo_variables_allocate(variables, sizeof *change);

    if (!variable || !change)
        return;
    *change = (struct cryo_change){variables->changes, variable, variable->value, false};
    variables->changes = change;
    variable->value = cryo_variables_copy(variables, value);
}

/* The loop condition for walking the log back to since. */
static bool is_after(const struct cryo_variables *variables, const struct cryo_change *change,
                     const struct cryo_change *since)
{
    return change && change != since && cryo_spend(variables->budget, CRYO_COST_STEP);
}

void cryo_variables_restore(struct cryo_variables *variables, const struct cryo_change *since)
{
    for (; is_after(variables, variables->changes, since);
         variables->changes = variables->changes->earlier)
        variables->changes->variable->value = variables->changes->old;
}

static bool ends_word(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == CRYO_ITEM_END || !c;
}

/* In --name=value the name is marked too, to tell an unsure option from an unsure value. */
void cryo_put_unsure(struct cryo_word_stack *words, const char *text, bool hides_numbers)
{
    while (cryo_spend(words->budget, CRYO_COST_STEP)) {
        size_t length = 0;

        while (!ends_word(text[length]) && text[length] != '=')
            length++;
        cryo_words_put(words, text, length);
        size_t end = length;
        while (end && cryo_is_mark(text[end - 1]))
            end--;
        const unsigned marks = cryo_word_of(text + end, length - end).marks;
        cryo_spend(words->budget, 2 * length);
        cryo_words_put_marks(words, CRYO_MARK_UNSURE & ~marks);
        if (hides_numbers && end && isdigit((unsigned char)text[end - 1]))
            cryo_words_put_marks(words, CRYO_MARK_UNKNOWN & ~marks);
        if (!text[length])
            break;
        cryo_words_put(words, text + length, 1);
        text += length + 1;
    }
}

/* If both are numbers or Slurm's counts, adds the larger, with the marks of both. */
static bool put_larger(struct cryo_word_stack *words, const char *old, const char *new,
                       unsigned marks)
{
    const size_t old_digits = strspn(old, CRYO_DIGITS);
    const size_t new_digits = strspn(new, CRYO_DIGITS);

    if ((old_digits + new_digits == 0 && !(marks & CRYO_SIZE_MARKS)) ||
        old[old_digits + strspn(old + old_digits, CRYO_TEXT_MARKS)] ||
        new[new_digits + strspn(new + new_digits, CRYO_TEXT_MARKS)])
        return false;
    if (old_digits > new_digits || (old_digits == new_digits && memcmp(old, new, old_digits) > 0))
        cryo_words_put(words, old, old_digits);
    else
        cryo_words_put(words, new, new_digits);
    cryo_words_put_marks(words, CRYO_MARK_UNSURE);
    cryo_words_put_marks(words, marks & ~(unsigned)CRYO_MARK_UNSURE);
    return true;
}

/* Adds the new text, marked unsure from where it differs from the old. */
static void put_agreed(struct cryo_word_stack *words, const char *old, const char *new)
{
    size_t same = 0;

    while (old[same] && old[same] == new[same])
        same++;
    if (isdigit((unsigned char)old[same]) || isdigit((unsigned char)new[same]))
        while (same && isdigit((unsigned char)new[same - 1]))
            same--;

    const char *rest = new + same;
    cryo_words_put(words, new, same);
    if (same && ends_word(old[same]) && ends_word(*rest))
        cryo_words_put(words, *rest ? rest++ : " ", 1);
    cryo_put_unsure(words, rest, strpbrk(old + same, CRYO_DIGITS CRYO_TEXT_UNKNOWN) != NULL);
    if (strpbrk(old + same, ";&|\n`("))
        cryo_words_put_marks(words, CRYO_MARK_HIDDEN);
}

/* Merges the values from two branches into one, with the marks of both. */
static struct cryo_word either(struct cryo_variables *variables, struct cryo_word old,
                               struct cryo_word new)
{
    struct cryo_word_stack *words = variables->words;
    const char *other = old.text ? old.text : "";

    if (!cryo_spend(variables->budget, 3 * old.length) ||
        (old.text && strcmp(old.text, new.text) == 0))
        return new;

    const struct cryo_words_level level = cryo_words_open(words);
    cryo_spend(variables->budget, CRYO_COST_STEP + new.length);
    if (!put_larger(words, other, new.text, old.marks | new.marks)) {
        put_agreed(words, other, new.text);
        cryo_words_put_marks(words, (CRYO_SIZE_MARKS | CRYO_MARK_HIDDEN) & old.marks & ~new.marks);
    }
    new = cryo_variables_copy(variables, cryo_words_take(words));
    cryo_words_close(words, level);
    return new;
}

bool cryo_variables_merge(struct cryo_variables *variables, const struct cryo_change *since)
{
    bool differs = false;

    for (const struct cryo_change *change = variables->changes; is_after(variables, change, since);
         change = change->earlier) {
        struct cryo_word *value = &change->variable->value;
        const char *before = value->text;

        *value = either(variables, change->old, *value);
        differs |= value->text != before;
    }
    return differs;
}

void cryo_variables_make_local(struct cryo_variables *variables, const struct cryo_change *since)
{
    for (struct cryo_change *change = variables->changes; is_after(variables, change, since);
         change = change->earlier)
        change->is_local = true;
}

void cryo_variables_end_locals(struct cryo_variables *variables, const struct cryo_change *since)
{
    for (const struct cryo_change *change = variables->changes; is_after(variables, change, since);
         change = change->earlier)
        change->variable->locals += change->is_local;
    for (struct cryo_change **link = &variables->changes; is_after(variables, *link, since);) {
        struct cryo_change *change = *link;

        if (change->variable->locals) {
            change->variable->locals -= change->is_local;
            change->variable->value = change->old;
            *link = change->earlier;
        } else {
            link = &change->earlier;
        }
    }
}
