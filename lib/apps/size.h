/* Follows the job's size from Slurm's variables, through the script's own, to what uses it. */
#ifndef CRYO_APPS_SIZE_H
#define CRYO_APPS_SIZE_H

#include "apps/scanner.h"

/* A variable's value, or marks for one that Slurm sets. Its text is NULL if it is not set. */
struct cryo_word cryo_variable_read(struct cryo_scanner *scanner, const char *name, size_t length);

/* Sets a variable, and notes what its value says, such as a thread count. */
void cryo_variable_assign(struct cryo_scanner *scanner, const char *name, size_t length,
                          struct cryo_word value);

/* Programs can now read the variable: its present value, and each later one. */
void cryo_variable_export(struct cryo_scanner *scanner, const char *name, size_t length);

/* Empties a variable that only tunes threads or binding. Returns false for any other. */
bool cryo_variable_unset(struct cryo_scanner *scanner, const struct cryo_word *name);

/* Gives a variable an unknown value, which has these marks too. */
void cryo_variable_forget(struct cryo_scanner *scanner, const char *name, size_t length,
                          unsigned marks);

/* Notes the variables that an expression reads and sets. Returns the marks of its result. */
unsigned cryo_size_in_arithmetic(struct cryo_scanner *scanner, const struct cryo_word *expression);

/* The size marks of the Slurm variables that a word names, with or without a $. */
unsigned cryo_size_named(struct cryo_scanner *scanner, const struct cryo_word *word);

/* Says where the next CPU or size mark comes from, for the record. */
void cryo_size_set_source(struct cryo_scanner *scanner, const char *name, size_t length);

/* Text with these marks is handed to a program as it is. */
void cryo_size_pass(struct cryo_scanner *scanner, unsigned marks);

/* It is tested, computed with, or used in any other way than to be passed or printed. */
void cryo_size_use(struct cryo_scanner *scanner, unsigned marks);

/* value is the thread count that the flag or variable of this name is given. */
void cryo_size_note_threads(struct cryo_scanner *scanner, const char *name, const char *value);

#endif
