/*
 * The state of one scan. The parts of the scanner share it:
 *   grammar.c         lists, pipelines and blocks
 *   function.c        functions and traps
 *   simple_command.c  one command's assignments, words and redirections
 *   expand.c          one word
 *   command.c         follows a command through its launchers to what it runs
 *   job_size.c        how the script uses its task, CPU, node, GPU and memory counts
 *   written_files.c   the files that the script writes
 * They recurse as deeply as the script nests, and cryo_scanner_enter limits that.
 */
#ifndef CRYO_APPS_SCANNER_H
#define CRYO_APPS_SCANNER_H

#include "apps/match.h"
#include "apps/scan.h"
#include "apps/variables.h"

/* The marks (see words.h) in commands' input and output. */
struct cryo_flow {
    unsigned input;    /* from the pipe before the command being read */
    unsigned printed;  /* since the innermost pipe, redirection or substitution began */
    unsigned filtered; /* what the current pipeline's exit status may depend on */
    unsigned deciding; /* what decides whether the current command runs */
    struct {
        uint64_t name_hash;
        unsigned marks;
    } files[16]; /* the files that marks were written to */
    size_t file_count;
};

/* What the script has started so far. */
struct cryo_starts {
    size_t commands;
    size_t programs;           /* the commands that are not harmless */
    size_t lane_programs;      /* the programs that are always threaded */
    size_t proved_lanes;       /* the lane programs that make the script a lane */
    size_t mixed_count;        /* how many things were not understood */
    bool had_background;       /* a program was put in the background */
    bool in_background;        /* that program has not been waited for */
    unsigned background_depth; /* the blocks that were open then */
    size_t backgrounds;        /* background commands, including harmless ones */
    bool background_follows_step;
    bool step_may_repeat;
};

/* Whether the text being read is run by the script. */
enum cryo_reachability {
    CRYO_SURELY_RUN,
    CRYO_MAYBE_RUN, /* a trap, or a function that unread code may call */
    CRYO_NEVER_RUN,
};

struct cryo_scanner {
    const struct cryo_catalog *catalog;
    struct cryo_scan_result *scan_result;
    struct cryo_budget budget;
    struct cryo_word_stack words;
    struct cryo_variables variables;
    struct cryo_flow flow;
    struct cryo_starts starts;
    struct cryo_function *functions;
    struct cryo_word output;        /* of the last command, if its text is known */
    char size_name[CRYO_NAME_SIZE]; /* where a CPU or size mark last came from */
    enum cryo_reachability reachability;
    unsigned depth;
    unsigned branches; /* open blocks that may not run */
    unsigned loops;    /* open loops */
    unsigned shells;   /* nested shells, such as bash -c, that are being read */
    bool is_defining;  /* in a function definition, where nothing runs yet */
    bool is_second_pass;
    bool in_condition;
    bool may_have_returned;
    bool exports_all;          /* set -a */
    bool has_unread_variables; /* a module or a sourced file may have set some */
    bool has_unread_functions;
    bool may_call_any; /* a command known only at run time may call any function */
};

/* A command, once expanded. */
struct cryo_command {
    struct cryo_argv args;
    struct cryo_word document; /* here-document or here-string; its text is NULL if none */
    unsigned input_marks;
};

/* Goes one level deeper. If it returns true, cryo_scanner_leave must follow. */
bool cryo_scanner_enter(struct cryo_scanner *scanner);
void cryo_scanner_leave(struct cryo_scanner *scanner);

/* These make the script mixed and set may_scale_with_cpus. The record will say "NAME WHY". */
void cryo_mixed(struct cryo_scanner *scanner, const char *name, const char *why);
void cryo_mixed_by_command(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why);
void cryo_expect_syntax(struct cryo_scanner *scanner, bool is_valid);

/* These also make it mixed, but leave may_scale_with_cpus as it is. */
void cryo_mixed_by_program(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why);
void cryo_mixed_by_overlap(struct cryo_scanner *scanner);

/* Looks up the file name of path in the catalog, as if it had this subcommand. */
struct cryo_match cryo_match_file(struct cryo_scanner *scanner, const struct cryo_word *path,
                                  const char *subcommand);

/* Counts a command that is not harmless. */
void cryo_note_program(struct cryo_scanner *scanner);

#endif
