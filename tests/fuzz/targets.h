/* One function for each parser. libFuzzer and the unit tests call the same ones. */
#ifndef CRYO_TESTS_FUZZ_TARGETS_H
#define CRYO_TESTS_FUZZ_TARGETS_H

#include <stddef.h>

struct fuzz_target {
    const char *name;
    void (*run)(char *text, size_t length); /* text is terminated, and may be overwritten */
};

/* Ends with an entry whose name is NULL. A target aborts if a result is not sound. */
extern const struct fuzz_target fuzz_targets[];

void fuzz_run(const struct fuzz_target *target, const void *bytes, size_t length);

#endif
