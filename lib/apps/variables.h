/* The script's variables and functions, with a log of changes so that a block can undo its own. */
#ifndef CRYO_APPS_VARIABLES_H
#define CRYO_APPS_VARIABLES_H

#include "apps/words.h"

/* Holds $1 and on, as an array. */
#define CRYO_ARGUMENTS "@"

struct cryo_function;
struct cryo_change;
struct cryo_chunk;

struct cryo_variable {
    struct cryo_variable *next;
    struct cryo_word value;         /* its text is NULL unless the script or the job sets it */
    struct cryo_function *function; /* of the same name, or NULL */
    size_t locals;                  /* used by cryo_variables_end_locals */
    bool is_exported;               /* or it was at some time */
    size_t name_length;
    char name[];
};

/* Zero it, fill in the first four members, and end with cryo_variables_free. */
struct cryo_variables {
    struct cryo_budget *budget;
    struct cryo_words *words;
    char *const *env;
    size_t env_count;
    struct cryo_change *changes; /* the latest; a block notes it as `since` when it starts */
    struct cryo_chunk *chunks;
    struct cryo_variable *buckets[256];
};

void cryo_variables_free(struct cryo_variables *variables);

/* Memory that lasts until the scan ends. Returns NULL, and exhausts the budget, if it cannot. */
void *cryo_variables_allocate(struct cryo_variables *variables, size_t size);

/* A copy that lasts as long, or an empty word if there is no memory for one. */
struct cryo_word cryo_variables_keep(struct cryo_variables *variables, struct cryo_word word);

/* NULL if the name has not been used yet. */
struct cryo_variable *cryo_variables_find(struct cryo_variables *variables, const char *name,
                                          size_t length);

/* On first use it gets its value from the job's environment. NULL once the budget is exhausted. */
struct cryo_variable *cryo_variables_get(struct cryo_variables *variables, const char *name,
                                         size_t length);

void cryo_variables_set(struct cryo_variables *variables, const char *name, size_t length,
                        struct cryo_word value);

/* Ends a subshell, whose changes are lost. */
void cryo_variables_restore(struct cryo_variables *variables, const struct cryo_change *since);

/*
 * Ends a block that may not have run: the part of each value that it changed becomes unsure.
 * Returns whether another round of the block could see different values.
 */
bool cryo_variables_merge(struct cryo_variables *variables, const struct cryo_change *since);

/* Changes that are made local are undone, with later ones to the same variables, by end_locals. */
void cryo_variables_make_local(struct cryo_variables *variables, const struct cryo_change *since);
void cryo_variables_end_locals(struct cryo_variables *variables, const struct cryo_change *since);

/*
 * Adds text to the word in progress, with an unsure mark at the end of each of its words. An unsure
 * number is the largest that it could be, so each is also marked unknown if it hides others.
 */
void cryo_put_unsure(struct cryo_words *words, const char *text, bool hides_numbers);

#endif
