/* Linked into sanitized programs, whose stderr may lead nowhere. The rig has its own /dev/shm. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizers' names */
const char *__asan_default_options(void)
{
    return "log_path=/dev/shm/sanitizer:detect_leaks=0";
}

const char *__ubsan_default_options(void)
{
    return "log_path=/dev/shm/sanitizer:print_stacktrace=1";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
