/* Messages in fixed buffers, and making users' text safe to show. Nothing here allocates. */
#ifndef CRYO_UTIL_TEXT_H
#define CRYO_UTIL_TEXT_H

#include <stdarg.h>

#include "util/base.h"

/* Why a call failed, in words for the user. */
struct cryo_error {
    char text[512];
};

/* Fills in error and returns -1, so that a failure is one statement. */
int cryo_fail(struct cryo_error *error, const char *format, ...) CRYO_PRINTF(2, 3);

/* These cut what does not fit and keep the buffer terminated. */
void cryo_copy(char *buffer, size_t size, const char *text);
void cryo_append(char *buffer, size_t size, const char *format, ...) CRYO_PRINTF(3, 4);

/* Puts name in place of the file's own name in path. buffer may be path itself. */
void cryo_path_beside(char *buffer, size_t size, const char *path, const char *name);

/* Turns each control character, and each byte that is not valid UTF-8, into '?'. */
void cryo_make_printable(char *text);

/* Whether the list, split at each separator, holds the first length bytes of item. */
bool cryo_list_has(const char *list, char separator, const char *item, size_t length);

static inline bool cryo_is_word_of(const char *words, const char *word)
{
    return cryo_list_has(words, ' ', word, strlen(word));
}

/* The value of name among "NAME=value" strings, or NULL. They end at count, or at a NULL. */
const char *cryo_env_find(char *const *env, size_t count, const char *name);

/* For an environment that ends with NULL. An unset variable is the same as an empty one. */
static inline const char *cryo_env_get(char *const *env, const char *name)
{
    const char *value = cryo_env_find(env, SIZE_MAX, name);

    return value ? value : "";
}

static inline bool cryo_env_has(char *const *env, const char *name)
{
    return *cryo_env_get(env, name) != '\0';
}

/* Keeps the candidate that is fewest edits from word. */
struct cryo_nearest {
    const char *word;
    const char *best;
    size_t edits;
};

static inline struct cryo_nearest cryo_nearest_to(const char *word)
{
    return (struct cryo_nearest){word, "", SIZE_MAX};
}

void cryo_nearest_offer(struct cryo_nearest *nearest, const char *candidate);

#endif
