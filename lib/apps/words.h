/*
 * Shell words after expansion. Some text, such as $SLURM_NTASKS, is known only when the job runs. A
 * control byte called a mark stands in its place, and says what kind of text it will be.
 */
#ifndef CRYO_APPS_WORDS_H
#define CRYO_APPS_WORDS_H

#include "apps/budget.h"

/* Bits for a set of marks. In text, the mark 1 << n is the byte n. */
enum cryo_mark {
    CRYO_MARK_UNKNOWN = 1 << 1,
    CRYO_MARK_UNSURE = 1 << 2, /* the text before it depends on which branch was taken */
    CRYO_MARK_HIDDEN = 1 << 3, /* the text may hold commands, which eval would run */
    CRYO_MARK_TASKS = 1 << 4,  /* the job's task count */
    CRYO_MARK_CPUS = 1 << 5,   /* a count of its CPUs, as Slurm gives it */
    CRYO_MARK_SIZE = 1 << 6,   /* its nodes, GPUs or memory, or a figure computed from its CPUs */
    CRYO_SIZE_MARKS = CRYO_MARK_TASKS | CRYO_MARK_CPUS | CRYO_MARK_SIZE,
};

/* The marks, as text. */
#define CRYO_TEXT_UNKNOWN "\1"
#define CRYO_TEXT_UNSURE "\2"
#define CRYO_TEXT_HIDDEN "\3"
#define CRYO_TEXT_TASKS "\4"
#define CRYO_TEXT_CPUS "\5"
#define CRYO_TEXT_SIZE "\6"
#define CRYO_TEXT_MARKS "\1\2\3\4\5\6"

#define CRYO_DIGITS "0123456789"

enum {
    CRYO_LAST_MARK_BYTE = 6,
    CRYO_ITEM_END = 0x1f, /* follows each item in the value of an array */
};

static inline bool cryo_is_mark(char c)
{
    return c >= 1 && c <= CRYO_LAST_MARK_BYTE;
}

/* The marks of a value that is computed from text with these marks. */
static inline unsigned cryo_marks_computed(unsigned marks)
{
    return CRYO_MARK_UNKNOWN | (marks & ~(unsigned)(CRYO_MARK_UNSURE | CRYO_MARK_CPUS)) |
           (marks & CRYO_MARK_CPUS ? CRYO_MARK_SIZE : 0);
}

struct cryo_word {
    const char *text; /* NUL-terminated */
    size_t length;
    unsigned marks;
};

/* Makes a word of text, and finds the marks in it. */
struct cryo_word cryo_word_of(const char *text, size_t length);

/* Consecutive words, such as a command's, or those that are still to be read. */
struct cryo_argv {
    const struct cryo_word *words;
    size_t count;
};

static inline struct cryo_argv cryo_argv_after(struct cryo_argv args, size_t count)
{
    count = CRYO_MIN(count, args.count);
    return (struct cryo_argv){args.words + count, args.count - count};
}

unsigned cryo_argv_marks(struct cryo_argv args);

static inline bool cryo_word_is(const struct cryo_word *word, const char *text)
{
    return strcmp(word->text, text) == 0;
}

/* What follows the last slash. */
struct cryo_word cryo_word_basename(const struct cryo_word *word);

/* The length of the variable name at the start of text. */
size_t cryo_name_length(const char *text);

/* cryo_list_has for a space-separated list, which may be NULL, charged to the budget. */
bool cryo_word_in(struct cryo_budget *budget, const char *list, const char *word, size_t length);

/* A position in the stack of words. */
struct cryo_words_level {
    size_t count;
    size_t used;
    bool in_word;
};

/* The words of the command being read, above those of the commands that it is nested in. */
struct cryo_word_stack {
    struct cryo_budget *budget; /* exhausted when the room runs out */
    struct cryo_word *words;
    char *text;
    size_t word_room;
    size_t text_room;
    struct cryo_words_level top;
};

/* Open saves the position. Close returns to it, and drops the words that were added since. */
struct cryo_words_level cryo_words_open(struct cryo_word_stack *words);
void cryo_words_close(struct cryo_word_stack *words, struct cryo_words_level level);

/* These add to the word in progress, or start one. */
void cryo_words_put(struct cryo_word_stack *words, const char *text, size_t length);
void cryo_words_put_marks(struct cryo_word_stack *words, unsigned marks);

/* Ends the word in progress, if there is one. */
void cryo_words_end(struct cryo_word_stack *words);

/* Ends the word in progress and pops it. Returns an empty word if there is none. */
struct cryo_word cryo_words_take(struct cryo_word_stack *words);

static inline struct cryo_argv cryo_words_since(const struct cryo_word_stack *words,
                                                struct cryo_words_level level)
{
    return (struct cryo_argv){words->words + level.count, words->top.count - level.count};
}

/* Joins args into one word, with `after` following each, and pops it. */
struct cryo_word cryo_words_join(struct cryo_word_stack *words, struct cryo_argv args, char after);

#endif
