/* Preloaded, it makes the machine seem to have a terabyte, as the example's nodes claim half of
 * one. */
#include <dlfcn.h>
#include <unistd.h>

long sysconf(int name)
{
    long (*real)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");

    return name == _SC_PHYS_PAGES ? (1L << 40) / real(_SC_PAGESIZE) : real(name);
}
