#include "unwind.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* libdw's callbacks carry no context that reaches them all. */
static struct cryo_thread_copy snapshot;
static const struct cryo_unwinder *current;

/* Through the process's own root, since it may be in a container. */
static int find_elf(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                    char **file_name, Elf **elf)
{
    char path[PATH_MAX] = "";
    struct stat status;

    cryo_append(path, sizeof path, "/proc/%d/root%s", current->pid, name);
    if (name[0] != '/' || stat(path, &status) != 0)
        return dwfl_linux_proc_find_elf(module, data, name, base, file_name, elf);
    return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* libdw's own search may go to the network. */
static int find_no_debuginfo(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                             const char *file_name, const char *link, GElf_Word crc, char **found)
{
    (void)module, (void)data, (void)name, (void)base, (void)file_name, (void)link, (void)crc,
        (void)found;
    return -1;
}

static pid_t next_thread(Dwfl *session, void *unwinder, void **thread)
{
    const bool is_first = *thread == NULL;

    (void)session;
    *thread = unwinder;
    return is_first ? snapshot.tid : 0;
}

/* Frames beyond the copy are outer ones, which seldom change. */
static bool read_word(Dwfl *session, Dwarf_Addr address, Dwarf_Word *word, void *unwinder)
{
    (void)session, (void)unwinder;
    if (address < snapshot.sp || snapshot.length < sizeof *word ||
        address - snapshot.sp > snapshot.length - sizeof *word)
        return pread(current->memory, word, sizeof *word, (off_t)address) == sizeof *word;
    memcpy(word, snapshot.stack + (address - snapshot.sp), sizeof *word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *unwinder)
{
    (void)unwinder;
    dwfl_thread_state_register_pc(thread, snapshot.pc);
    return dwfl_thread_state_registers(thread, (int)snapshot.first_register,
                                       snapshot.register_count,
                                       snapshot.registers + snapshot.first_register);
}

/* The first pass goes by file names, which is quick, and the second by symbols. */
static int find_wait(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                     void *by_symbol) /* cppcheck-suppress constParameter */
{
    const int count = by_symbol ? dwfl_module_getsymtab(module) : 0;
    GElf_Sym symbol;

    (void)data, (void)base;
    if (cryo_after(cryo_basename(name), "libcuda.so") || cryo_after(cryo_basename(name), "libmpi"))
        return DWARF_CB_ABORT;
    for (int i = 1; i < count; i++) {
        const char *function = dwfl_module_getsym(module, i, &symbol, NULL);

        if (function && cryo_wait_frame(&(struct cryo_frame){function, ""}, 1) == 0)
            return DWARF_CB_ABORT;
    }
    return DWARF_CB_OK;
}

static enum cryo_thread_copy_result start(struct cryo_unwinder *unwinder)
{
    static const Dwfl_Callbacks files = {.find_elf = find_elf, .find_debuginfo = find_no_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = next_thread,
                                                  .memory_read = read_word,
                                                  .set_initial_registers = set_registers};
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/mem", unwinder->pid);
    unwinder->memory = open(path, O_RDONLY | O_CLOEXEC);
    if (unwinder->memory < 0)
        return errno == EACCES || errno == EPERM ? CRYO_SNAPSHOT_FORBIDDEN : CRYO_SNAPSHOT_GONE;
    unwinder->session = dwfl_begin(&files);
    if (unwinder->session && dwfl_linux_proc_report(unwinder->session, unwinder->pid) == 0 &&
        dwfl_report_end(unwinder->session, NULL, NULL) == 0 &&
        dwfl_attach_state(unwinder->session, NULL, unwinder->pid, &threads, unwinder)) {
        unwinder->can_wait = dwfl_getmodules(unwinder->session, find_wait, NULL, 0) > 0 ||
                             dwfl_getmodules(unwinder->session, find_wait, unwinder, 0) > 0;
        return CRYO_SNAPSHOT_TAKEN;
    }
    dwfl_end(unwinder->session);
    unwinder->session = NULL;
    close(unwinder->memory);
    return CRYO_SNAPSHOT_FAILED;
}

static int add_frame(Dwfl_Frame *frame, void *argument)
{
    struct cryo_stack *stack = argument;
    Dwarf_Addr pc = 0;
    bool is_exact = false;

    if (!dwfl_frame_pc(frame, &pc, &is_exact))
        return DWARF_CB_ABORT;
    pc -= !is_exact; /* a return address may lie in the next function */

    Dwfl_Module *module = dwfl_addrmodule(current->session, pc);
    GElf_Off offset = 0;
    GElf_Sym symbol = {0};
    const char *function =
        module ? dwfl_module_addrinfo(module, pc, &offset, &symbol, NULL, NULL, NULL) : NULL;
    const char *file =
        module ? dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL) : NULL;

    stack->addresses[stack->count] = pc;
    stack->frames[stack->count++] = (struct cryo_frame){
        function && offset < symbol.st_size ? function : "", file ? cryo_basename(file) : ""};
    return stack->count < CRYO_MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

enum cryo_thread_copy_result cryo_unwind(struct cryo_unwinder *unwinder, pid_t tid,
                                         struct cryo_stack *stack)
{
    current = unwinder;
    enum cryo_thread_copy_result result = unwinder->session ? CRYO_SNAPSHOT_TAKEN : start(unwinder);

    if (result == CRYO_SNAPSHOT_TAKEN)
        result = cryo_thread_copy_take(unwinder->pid, tid, unwinder->memory, unwinder->can_wait,
                                       &snapshot);
    if (result != CRYO_SNAPSHOT_TAKEN)
        return result;
    stack->count = 0;
    stack->state = snapshot.state;
    (void)dwfl_getthread_frames(unwinder->session, tid, add_frame,
                                stack); /* the last frame is an error */
    return stack->count > 0 ? CRYO_SNAPSHOT_TAKEN : CRYO_SNAPSHOT_FAILED;
}

void cryo_unwinder_close(struct cryo_unwinder *unwinder)
{
    if (!unwinder->session)
        return;
    dwfl_end(unwinder->session);
    close(unwinder->memory);
    unwinder->session = NULL;
}
