/* Preloaded into slurmctld, it makes every request of the filter for the nodes fail. */
#include <errno.h>

int slurm_load_node(long since, void **nodes, unsigned short flags)
{
    (void)since;
    (void)nodes;
    (void)flags;
    errno = EAGAIN;
    return -1;
}
