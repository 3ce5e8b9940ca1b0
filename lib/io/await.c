/* The monotonic clock, and ppoll() with a deadline. */
#include "io/await.h"

#include <errno.h>
#include <poll.h>
#include <time.h>

#include "util/base.h"

static int stop_fd = -1;

double cryo_now_s(void)
{
    struct timespec now = {0};

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void cryo_await_until_readable(int fd)
{
    stop_fd = fd;
}

bool cryo_await(int fd, double seconds)
{
    struct pollfd watched[] = {{.fd = fd, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
    const double deadline_s = cryo_now_s() + CRYO_MIN(seconds, INT32_MAX);
    int ready = 0;

    do {
        const double now_s = cryo_now_s();
        const double left_s = CRYO_MAX(deadline_s - now_s, 0);
        const struct timespec left = {(time_t)left_s,
                                      (long)((left_s - (double)(time_t)left_s) * 1e9)};

        ready = ppoll(watched, CRYO_COUNT(watched), &left, NULL);
    } while (ready < 0 && errno == EINTR);
    return ready > 0 && watched[0].revents != 0;
}

bool cryo_await_is_cut_short(void)
{
    return cryo_await(stop_fd, 0);
}
