/*
 * usage: workload MODE SECONDS [ARGUMENT]
 * A fake job that behaves as MODE says for SECONDS, while a second thread logs heartbeats as
 * CryoSPARC's does.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAUSE_US = 200000
};

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static struct timespec deadline;
static const char *argument = "1";

static int has_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec < deadline.tv_sec ||
           (now.tv_sec == deadline.tv_sec && now.tv_nsec < deadline.tv_nsec);
}

static void *log_heartbeats(void *unused)
{
    for (;; usleep(PAUSE_US))
        printf("========= sending heartbeat at %ld\n", (long)time(NULL));
    return unused;
}

static void *lock_backwards(void *unused)
{
    pthread_mutex_lock(&second);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&first);
    return unused;
}

static void deadlock(void)
{
    pthread_t thread;

    puts("Computing FSCs...");
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_mutex_lock(&first);
    pthread_create(&thread, NULL, lock_backwards, NULL);
    pthread_barrier_wait(&both_hold_one);
    if (pthread_mutex_timedlock(&second, &deadline) != ETIMEDOUT)
        abort();
}

static void *spin(void *unused)
{
    while (has_time())
        continue;
    return unused;
}

static void *wake_periodically(void *unused)
{
    while (has_time())
        usleep(PAUSE_US);
    return unused;
}

static void on_threads(void *(*work)(void *))
{
    pthread_t thread;

    for (long i = strtol(argument, NULL, 10); i > 1; i--)
        pthread_create(&thread, NULL, work, NULL);
    work(NULL);
}

static void compute(void)
{
    on_threads(spin);
}

static void idle(void)
{
    on_threads(wake_periodically);
}

static void *sleep_to_deadline(void *unused)
{
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL);
    return unused;
}

static void crowd(void)
{
    on_threads(sleep_to_deadline);
}

/* Stands in for the CUDA runtime's call of this name, which also spins. */
__attribute__((noinline)) static void cudaStreamSynchronize(void)
{
    while (has_time())
        sched_yield();
}

static void wait_for_gpu(void)
{
    puts("Reconstructing...");
    cudaStreamSynchronize();
    puts("Reconstructed");
}

static void open_and_read(void)
{
    char byte = 0;

    puts("Reading movies...");
    if (read(open(argument, O_RDONLY), &byte, 1) < 0)
        perror(argument);
}

static void allocate(void)
{
    const size_t size = strtoul(argument, NULL, 10) << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memset(memory, 1, size);
}

/* Allocates ARGUMENT megabytes, and then idles. */
static void hold(void)
{
    allocate();
    wake_periodically(NULL);
}

/* Allocates ARGUMENT megabytes, and then computes on them. */
static void crunch(void)
{
    allocate();
    spin(NULL);
}

/* Allocates ARGUMENT megabytes, and shares them with three children. */
static void share(void)
{
    allocate();
    for (int i = 0; i < 3; i++)
        if (fork() == 0)
            _exit(wake_periodically(NULL) != NULL);
    wake_periodically(NULL);
}

/* Goes through a file's pages again and again, as a refinement does with its particles. */
static void map(void)
{
    const int fd = open(argument, O_RDONLY);
    const off_t size = lseek(fd, 0, SEEK_END);
    const volatile char *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

    for (off_t at = 0; has_time(); at = (at + 4096) % size)
        (void)bytes[at];
}

static void save_and_stop(int number)
{
    static const char text[] = "saved a checkpoint\n";

    _exit(write(STDOUT_FILENO, text, sizeof text - 1) > 0 ? 0 : number);
}

static void deadlock_with_handler(void)
{
    signal(SIGUSR1, save_and_stop);
    deadlock();
}

static void count(void)
{
    for (int i = 1; has_time(); i++, usleep(PAUSE_US))
        printf("iteration %d\n", i);
}

static void write_slowly(void)
{
    static const char zeros[512];
    FILE *file = tmpfile();

    while (file && has_time() && write(fileno(file), zeros, sizeof zeros) > 0)
        usleep(PAUSE_US);
}

static void read_self(int rewinds)
{
    const int fd = open("/proc/self/exe", O_RDONLY);
    char bytes[64];

    while (fd >= 0 && has_time() && (!rewinds || lseek(fd, 0, SEEK_SET) == 0) &&
           read(fd, bytes, sizeof bytes) > 0)
        usleep(PAUSE_US);
}

static void read_slowly(void)
{
    read_self(0);
}

static void reread(void)
{
    read_self(1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"deadlock", deadlock},  {"compute", compute},  {"count", count},
                 {"write", write_slowly}, {"read", read_slowly}, {"reread", reread},
                 {"idle", idle},          {"crowd", crowd},      {"cuda-wait", wait_for_gpu},
                 {"open", open_and_read}, {"hold", hold},        {"crunch", crunch},
                 {"share", share},        {"map", map},          {"handle", deadlock_with_handler}};
    pthread_t heartbeat_thread;

    for (size_t i = 0; argc >= 3 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        argument = argc > 3 ? argv[3] : argument;
        setvbuf(stdout, NULL, _IOLBF, 0);
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += strtol(argv[2], NULL, 10);
        pthread_create(&heartbeat_thread, NULL, log_heartbeats, NULL);
        modes[i].run();
        puts(has_time() ? "ended early" : "finished");
        return has_time();
    }
    fputs("usage: workload MODE SECONDS [ARGUMENT]\n", stderr);
    return 2;
}
