/* Preloaded where there is no private network, it turns a bind to every address into loopback. */
#include <netinet/in.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_storage room; /* Slurm passes the length of this */
    } copy = {0};

    if (length < sizeof copy.v4 || length > sizeof copy)
        return (int)syscall(SYS_bind, fd, address.__sockaddr__, length);
    memcpy(&copy, address.__sockaddr__, length);
    if (copy.any.sa_family == AF_INET && copy.v4.sin_addr.s_addr == htonl(INADDR_ANY))
        copy.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (copy.any.sa_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&copy.v6.sin6_addr))
        copy.v6.sin6_addr = in6addr_loopback;
    return (int)syscall(SYS_bind, fd, &copy, length);
}

/* srun listens without binding first, which also means every address. */
int listen(int fd, int backlog)
{
    struct sockaddr_in own = {0};
    socklen_t length = sizeof own;

    if (getsockname(fd, (struct sockaddr *)&own, &length) == 0 && own.sin_family == AF_INET &&
        own.sin_port == 0)
        (void)bind(fd, (struct sockaddr *)&own, sizeof own);
    return (int)syscall(SYS_listen, fd, backlog);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
