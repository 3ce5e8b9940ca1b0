/* Tracks the job's size (tasks, CPUs, nodes, GPUs, memory) from Slurm's variables to its uses. */
#ifndef CRYO_APPS_JOB_SIZE_H
#define CRYO_APPS_JOB_SIZE_H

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

/* The size marks of the Slurm variables that the words name, with or without a $. */
unsigned cryo_size_named(struct cryo_scanner *scanner, struct cryo_argv args);

/* Notes the words of test, [ or [[. Set reads_names for [[, where a bare name is a variable. */
void cryo_size_in_test(struct cryo_scanner *scanner, struct cryo_argv test, bool reads_names);

/* Names the variable or command that a CPU or size mark came from, for the record. */
void cryo_size_set_source(struct cryo_scanner *scanner, const char *name, size_t length);

/* Notes that marked text is passed to a program unchanged. That is fine for a CPU count. */
void cryo_size_pass(struct cryo_scanner *scanner, unsigned marks);

/* Notes any other use except printing. Only a task count then leaves the script plain. */
void cryo_size_use(struct cryo_scanner *scanner, unsigned marks);

/* Notes the thread count that the option or variable of this name is given. */
void cryo_size_note_threads(struct cryo_scanner *scanner, const char *name, const char *value);

#endif
