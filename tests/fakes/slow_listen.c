/* Preloaded into slurmctld: it starts to listen late, and ends if the plugin asks it for anything
 * before then. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static atomic_bool is_listening;

int listen(int fd, int backlog)
{
    int (*real)(int, int) = dlsym(RTLD_NEXT, "listen");

    if (!is_listening)
        sleep(2);
    is_listening = 1;
    return real(fd, backlog);
}

int slurm_load_ctl_conf(time_t since, void *conf)
{
    int (*real)(time_t, void *) = dlsym(RTLD_NEXT, "slurm_load_ctl_conf");

    if (!is_listening)
        abort();
    return real(since, conf);
}
