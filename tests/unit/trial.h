/* One round of a property test of the filter: a generated cluster and request, and the decision. */
#ifndef CRYO_TESTS_TRIAL_H
#define CRYO_TESTS_TRIAL_H

#include "filter/decide.h"
#include "unit.h"

enum {
    ROUNDS = 20000,
    MAX_NODES = 4,
};

enum kind {
    OTHER,
    THREADED,
    RANKED,
    MIXED,
};

/* What each script is and relies on, stated here and not taken from the scanner. */
struct script {
    const char *text;
    enum kind kind;
    uint32_t step_cpus;
    uint32_t threads;
    bool pins;
};

struct node {
    uint32_t cpus;
    uint32_t gpus;
    uint64_t mem_mb;
};

struct trial {
    uint64_t seed;
    const struct script *script;
    struct node nodes[MAX_NODES];
    size_t node_count;
    uint32_t threads; /* of every node, so that what Slurm allocates has one answer */
    uint64_t def_mem_per_cpu_mb;
    struct cryo_context context;
    struct cryo_submission submission;
    struct cryo_decision decision;
    const struct cryo_request *asked;
    const struct cryo_request *given;
};

enum result {
    DOES_NOT_APPLY,
    HOLDS,
    BROKEN,
};

static inline enum result holds_if(bool condition)
{
    return condition ? HOLDS : BROKEN;
}

/* Tries a property in every round. It must apply in at least `least` of them. */
void check_property(enum result (*property)(struct trial *trial), size_t least);

#define PROPERTY(name)                                                                             \
    static enum result name##_in(struct trial *trial);                                             \
    TEST(name)                                                                                     \
    {                                                                                              \
        check_property(name##_in, ROUNDS / 100);                                                   \
    }                                                                                              \
    static enum result name##_in(struct trial *trial)

#endif
