/* The target for files in /proc and cgroups. The input is the content of each one that is read. */
#ifndef CRYO_TESTS_FUZZ_KERNEL_H
#define CRYO_TESTS_FUZZ_KERNEL_H

#include <stddef.h>

void fuzz_kernel(char *text, size_t length);

#endif
