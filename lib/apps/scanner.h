/*
 * The state of one scan, which the scanner's parts share:
 *   grammar.c   lists, pipelines and blocks
 *   function.c  functions and traps
 *   simple.c    one command's assignments, words and redirections
 *   expand.c    one word
 *   command.c   from a command's words, through its launchers, to what it runs: a cryo-EM program
 *               (program.c), a harmless command (builtin.c, harmless.c) or something unknown
 *   size.c      where the job's size goes
 *   test.c      what a condition asks about it
 *   written.c   the files that the script writes
 * They call each other as deeply as the script nests, which cryo_scanner_enter bounds.
 */
#ifndef CRYO_APPS_SCANNER_H
#define CRYO_APPS_SCANNER_H

#include "apps/match.h"
#include "apps/scan_result.h"
#include "apps/variables.h"

/* The marks that travel as commands' input and output. */
struct cryo_flow {
    unsigned input;    /* from the pipe before the command being read */
    unsigned printed;  /* since the innermost pipe, redirection or substitution began */
    unsigned filtered; /* on which the exit status of the pipeline being read may depend */
    unsigned deciding; /* on which it depends whether the command being read runs */
    struct {
        uint64_t name_hash;
        unsigned marks;
    } files[16]; /* that some were printed to */
    size_t file_count;
};

/* What has been started so far. */
struct cryo_starts {
    size_t commands;
    size_t programs;           /* the commands that are not harmless */
    size_t lane_programs;      /* of those */
    size_t proved_lanes;       /* of those, the ones that make the script a lane */
    size_t objections;         /* each thing that was not understood, and not only the first */
    bool had_background;       /* a program was put in the background... */
    bool in_background;        /* ...and has not been waited for */
    unsigned background_depth; /* the blocks that were open then */
    size_t backgrounds;        /* harmless commands included */
    bool background_follows_step;
    bool step_may_repeat;
};

/* Whether the text being read is run by the script. */
enum cryo_reach {
    CRYO_REACH_CALLED,
    CRYO_REACH_POSSIBLE, /* a trap, or a function that something unread may call */
    CRYO_REACH_NEVER,
};

struct cryo_scanner {
    const struct cryo_catalog *catalog;
    struct cryo_scan_result *scan_result;
    struct cryo_budget budget;
    struct cryo_words words;
    struct cryo_variables variables;
    struct cryo_flow flow;
    struct cryo_starts starts;
    struct cryo_function *functions;
    struct cryo_word output;        /* of the last command, if its text is known */
    char size_name[CRYO_NAME_SIZE]; /* where a CPU or size mark last came from */
    enum cryo_reach reach;
    unsigned depth;
    unsigned branches; /* open blocks that may not run */
    unsigned loops;
    unsigned shells;  /* that the script has started, and whose text is being read */
    bool is_defining; /* a function, so its body is passed over and nothing in it runs */
    bool is_second_round;
    bool in_condition;
    bool may_have_returned;
    bool exports_all;          /* set -a */
    bool has_unread_variables; /* a module or a sourced file may have set some */
    bool has_unread_functions;
    bool may_call_any; /* function, by a command that is known only when the job runs */
};

/* A command, once expanded. */
struct cryo_command {
    struct cryo_argv args;
    struct cryo_word document; /* its text is NULL unless the input is in the script */
    unsigned input_marks;
};

/* Goes one level deeper. If it returns true, cryo_scanner_leave must follow. */
bool cryo_scanner_enter(struct cryo_scanner *scanner);
void cryo_scanner_leave(struct cryo_scanner *scanner);

/*
 * Makes the script mixed, unless it is already, and sets may_scale_with_cpus. A name that is unfit
 * to show is replaced.
 */
void cryo_mixed(struct cryo_scanner *scanner, const char *name, const char *why);
void cryo_mixed_by_command(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why);
void cryo_mixed_by_syntax(struct cryo_scanner *scanner);

/* The two causes that leave may_scale_with_cpus as it is. */
void cryo_mixed_by_program(struct cryo_scanner *scanner, const struct cryo_word *path,
                           const char *why);
void cryo_mixed_by_overlap(struct cryo_scanner *scanner);

/* Counts a command that is not harmless. */
void cryo_note_program(struct cryo_scanner *scanner);

#endif
