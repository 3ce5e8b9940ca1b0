/* usage: cputime PID   Prints the microseconds of CPU that it has used, ended threads included. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv)
{
    clockid_t clock = 0;
    struct timespec used;

    if (argc != 2 || clock_getcpuclockid((pid_t)strtol(argv[1], NULL, 10), &clock) != 0 ||
        clock_gettime(clock, &used) != 0)
        return 1;
    printf("%lld\n", used.tv_sec * 1000000LL + used.tv_nsec / 1000);
    return 0;
}
