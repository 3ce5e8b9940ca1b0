/* The effect of a harmless command on the script's variables, input and output. */
#ifndef CRYO_APPS_BUILTIN_H
#define CRYO_APPS_BUILTIN_H

#include "apps/scanner.h"

void cryo_builtin_run(struct cryo_scanner *scanner, enum cryo_harmless_kind kind,
                      const struct cryo_command *command);

/* For which, type and command -v, which print the path of their argument. */
void cryo_builtin_which(struct cryo_scanner *scanner, struct cryo_argv arguments);

/* For a command such as env or squeue, whose output includes the job's size. */
void cryo_builtin_print_job(struct cryo_scanner *scanner, const char *name);

/* What the words of a command so far say about a NAME=value that follows them. */
struct cryo_declaration {
    bool takes_assignments; /* no command yet, or export, local or the like */
    bool is_local;
    bool is_integer;
    bool is_exported;
};

struct cryo_declaration cryo_declaration_of(struct cryo_budget *budget, struct cryo_argv args);
void cryo_declare(struct cryo_scanner *scanner, struct cryo_declaration declaration,
                  const char *name, size_t length, struct cryo_word value);

#endif
