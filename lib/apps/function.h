/* The script's functions and traps, whose text is read when it would run. */
#ifndef CRYO_APPS_FUNCTION_H
#define CRYO_APPS_FUNCTION_H

#include "apps/scanner.h"

/* A function's body, or a trap's text. Each that is never called is read when the script ends. */
struct cryo_function {
    struct cryo_function *next;
    struct cryo_function *other; /* a definition of the same name in another branch */
    const char *text;
    unsigned branches; /* open branches at its first definition */
    unsigned shells;   /* nested shells at its definition */
    bool is_exported;
    bool was_unset;
    bool is_trap;
    bool may_be_called; /* instead of a later definition of the same name */
    bool was_called;
    bool is_running;
};

/* text must last as long as the scan. Returns NULL when out of memory. */
struct cryo_function *cryo_function_add(struct cryo_scanner *scanner, const char *text,
                                        bool is_trap);

void cryo_function_define(struct cryo_scanner *scanner, const char *name, size_t length,
                          const char *body);

/* The function of this name, which need not be terminated, or NULL. */
struct cryo_function *cryo_function_named(struct cryo_scanner *scanner, struct cryo_word name);

/* Whether it is certainly defined here. If not, the name may run a command instead. */
bool cryo_function_is_sure(const struct cryo_scanner *scanner,
                           const struct cryo_function *function);

/* Reads its text, with these as $1 and on. */
void cryo_function_call(struct cryo_scanner *scanner, struct cryo_function *function,
                        struct cryo_argv arguments);

/* Reads the functions that were not called: those that may run, or else all the rest. */
void cryo_functions_read_uncalled(struct cryo_scanner *scanner,
                                  enum cryo_reachability reachability);

#endif
