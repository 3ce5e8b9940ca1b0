/* Reads the command line from /proc. */
#include "command_line.h"

#include <errno.h>
#include <fcntl.h>

#include "io/file.h"

struct cryo_command_line cryo_command_line_read(void)
{
    static char words[1 << 17];
    const ssize_t got = cryo_file_peek(AT_FDCWD, "/proc/self/cmdline", words, sizeof words);
    struct cryo_command_line line = {words, (size_t)CRYO_MAX(got, 0), false};

    line.is_cut = line.length + 1 >= sizeof words;
    while (line.length > 0 && words[line.length - 1])
        line.length--;
    return line;
}

bool cryo_command_line_has(struct cryo_command_line line, const char *start)
{
    for (size_t at = 0; at < line.length; at += strlen(line.words + at) + 1)
        if (cryo_after(line.words + at, start))
            return true;
    return false;
}

/* program_invocation_name is argv[0], and the other words follow it as they do in the copy. */
char *cryo_command_line_in_argv(struct cryo_command_line line, const char *text)
{
    char *place = program_invocation_name + (text - line.words);

    return cryo_equal(program_invocation_name, line.words) && cryo_equal(place, text) ? place
                                                                                      : NULL;
}
