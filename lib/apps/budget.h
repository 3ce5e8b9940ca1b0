/* Limits the work of one scan, so that no script can stall slurmctld. One unit is about 1 ns. */
#ifndef CRYO_APPS_BUDGET_H
#define CRYO_APPS_BUDGET_H

#include "util/base.h"

/* Reading, copying or comparing a byte costs 1. tests/bench/slow.c checks these against a clock. */
enum {
    CRYO_BUDGET = 25 * 1000 * 1000,
    CRYO_COST_STEP = 12,    /* a token, a piece of a word, or an entry of a table */
    CRYO_COST_PEEK = 7,     /* peeking at the next token */
    CRYO_COST_OPTION = 24,  /* an option or a redirection, besides its words */
    CRYO_COST_COMMAND = 80, /* besides its words */
};

struct cryo_budget {
    size_t left;
    bool exhausted;     /* or another limit was passed; ends every loop of the scanner */
    bool lacked_memory; /* an allocation failed, which also sets exhausted */
};

/* Returns false once the scan must stop. */
static inline bool cryo_spend(struct cryo_budget *budget, size_t cost)
{
    if (cost > budget->left)
        budget->exhausted = true;
    else
        budget->left -= cost;
    return !budget->exhausted;
}

#endif
