#include "util/errand.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/await.h"

enum {
    STACK_BYTES = 256 * 1024
};

struct cryo_errand_call {
    pthread_t thread;
    int finished; /* an eventfd */
    void (*work)(void *);
    alignas(max_align_t) char argument[];
};

static atomic_uint running;

static void *make_call(void *pointer)
{
    struct cryo_errand_call *call = pointer;

    call->work(call->argument);
    running--;
    eventfd_write(call->finished, 1);
    return NULL;
}

static bool start(struct cryo_errand_call *call)
{
    pthread_attr_t attributes;

    if (call->finished < 0 || pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    running++;
    const bool started = pthread_create(&call->thread, &attributes, make_call, call) == 0;
    running -= !started;
    pthread_attr_destroy(&attributes);
    return started;
}

static void release(struct cryo_errand_call *call)
{
    if (call->finished >= 0)
        close(call->finished);
    free(call);
}

bool cryo_errand_is_stuck(struct cryo_errand *errand)
{
    if (errand->stuck && cryo_await(errand->stuck->finished, 0)) {
        pthread_join(errand->stuck->thread, NULL);
        release(errand->stuck);
        errand->stuck = NULL;
    }
    return errand->stuck != NULL;
}

bool cryo_errand_run(struct cryo_errand *errand, void (*work)(void *), void *argument, size_t size,
                     double deadline_s)
{
    struct cryo_errand_call *call = cryo_errand_is_stuck(errand) || cryo_await_is_cut_short()
                                        ? NULL
                                        : malloc(sizeof *call + size);

    if (!call)
        return false;
    call->work = work;
    call->finished = eventfd(0, EFD_CLOEXEC);
    memcpy(call->argument, argument, size);
    if (!start(call)) {
        release(call);
        return false;
    }
    if (!cryo_await(call->finished, deadline_s)) {
        errand->stuck = call;
        return false;
    }
    pthread_join(call->thread, NULL);
    memcpy(argument, call->argument, size);
    release(call);
    return true;
}

void cryo_errand_finish(const struct cryo_errand *errand, double seconds)
{
    if (errand->stuck)
        (void)cryo_await(errand->stuck->finished, seconds);
}

unsigned cryo_errands_running(void)
{
    return running;
}
