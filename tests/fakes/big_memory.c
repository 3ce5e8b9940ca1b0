/* Preloaded into slurmd, it reports 1 TB of RAM: enough for the nodes in slurm.conf.example. */
#include <dlfcn.h>
#include <unistd.h>

long sysconf(int name)
{
    long (*real)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");

    return name == _SC_PHYS_PAGES ? (1L << 40) / real(_SC_PAGESIZE) : real(name);
}
