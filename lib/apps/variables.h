/* The script's variables and functions. Changes are logged, so that a block's can be undone. */
#ifndef CRYO_APPS_VARIABLES_H
#define CRYO_APPS_VARIABLES_H

#include "apps/words.h"

/* Holds $1 and on, as an array. */
#define CRYO_ARGUMENTS "@"

struct cryo_variable {
    struct cryo_variable *next;
    struct cryo_word value;         /* its text is NULL unless the script or the job sets it */
    struct cryo_function *function; /* of the same name, or NULL */
    size_t locals;                  /* used by cryo_variables_end_locals */
    bool is_exported;               /* now or at any earlier time */
    size_t name_length;
    char name[];
};

/* Zero it, fill in the first four members, and end with cryo_variables_free. */
struct cryo_variables {
    struct cryo_budget *budget;
    struct cryo_word_stack *words;
    char *const *env;
    size_t env_count;
    struct cryo_change *changes; /* newest first; a block saves it as `since` when it starts */
    struct cryo_chunk *chunks;
    struct cryo_variable *buckets[256];
};

void cryo_variables_free(struct cryo_variables *variables);

/* Memory that lasts until the scan ends. Returns NULL, and exhausts the budget, if it cannot. */
void *cryo_variables_allocate(struct cryo_variables *variables, size_t size);

/* Copies word into such memory. Returns an empty word on failure. */
struct cryo_word cryo_variables_copy(struct cryo_variables *variables, struct cryo_word word);

/* NULL if the name has not been used yet. */
struct cryo_variable *cryo_variables_find(struct cryo_variables *variables, const char *name,
                                          size_t length);

/* On first use it gets its value from the job's environment. NULL once the budget is exhausted. */
struct cryo_variable *cryo_variables_get(struct cryo_variables *variables, const char *name,
                                         size_t length);

void cryo_variables_set(struct cryo_variables *variables, const char *name, size_t length,
                        struct cryo_word value);

/* Undoes the changes since then, as at the end of a subshell. */
void cryo_variables_restore(struct cryo_variables *variables, const struct cryo_change *since);

/*
 * Ends a block that may not have run: whatever it changed in a value is marked unsure. Returns
 * whether any value changed.
 */
bool cryo_variables_merge(struct cryo_variables *variables, const struct cryo_change *since);

/* end_locals undoes the changes that were made local, and later ones to the same variables. */
void cryo_variables_make_local(struct cryo_variables *variables, const struct cryo_change *since);
void cryo_variables_end_locals(struct cryo_variables *variables, const struct cryo_change *since);

/*
 * Adds text to the word in progress, and marks each of its words unsure. An unsure number is taken
 * as the largest possible. If that is not so, set hides_numbers to mark numbers unknown too.
 */
void cryo_put_unsure(struct cryo_word_stack *words, const char *text, bool hides_numbers);

#endif
