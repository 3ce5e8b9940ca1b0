/* What a harmless command does to the script's variables, and to the text that flows through it. */
#ifndef CRYO_APPS_BUILTIN_H
#define CRYO_APPS_BUILTIN_H

#include "apps/scanner.h"

void cryo_builtin_run(struct cryo_scanner *scanner, enum cryo_harmless_kind kind,
                      const struct cryo_command *command);

/* The command prints the path of the one that its arguments name. */
void cryo_builtin_which(struct cryo_scanner *scanner, struct cryo_argv arguments);

/* The command of this name prints the job's size, among other things. */
void cryo_builtin_print_job(struct cryo_scanner *scanner, const char *name);

/* What the words of a command so far say about a NAME=value that follows them. */
struct cryo_declaration {
    bool takes_assignments; /* there are none yet, or they are export or one of its kin */
    bool is_local;
    bool is_integer;
    bool is_exported;
};

struct cryo_declaration cryo_declaration_of(struct cryo_budget *budget, struct cryo_argv args);
void cryo_declare(struct cryo_scanner *scanner, struct cryo_declaration declaration,
                  const char *name, size_t length, struct cryo_word value);

#endif
