#include "io/slurm_conf.h"

#include <ctype.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "io/file.h"

#define BLANKS " \t\r"

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_FILES = 1000,
    MAX_DEPTH = 8,
};

struct reading {
    FILE *out;
    unsigned files;
};

static bool add_file(struct reading *reading, const char *path, unsigned depth);

static void include(struct reading *reading, const char *from, char *pattern, unsigned depth)
{
    char path[PATH_MAX] = "";
    glob_t found;

    pattern += strspn(pattern, BLANKS "\"");
    pattern[strcspn(pattern, BLANKS "\"")] = '\0';
    cryo_path_beside(path, sizeof path, *pattern == '/' ? "" : from, pattern);
    if (glob(path, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        (void)add_file(reading, found.gl_pathv[i], depth + 1);
    globfree(&found);
}

static bool add_file(struct reading *reading, const char *path, unsigned depth)
{
    char *text = depth < MAX_DEPTH && reading->files++ < MAX_FILES
                     ? cryo_file_read(path, 0, MAX_FILE_BYTES, NULL)
                     : NULL;

    if (!text)
        return false;
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        line += strspn(line, BLANKS);

        size_t length = strcspn(line, "#");
        while (length > 0 && strchr(BLANKS, line[length - 1]))
            length--;
        line[length] = '\0';
        if (strncasecmp(line, "include", 7) == 0 && isblank((unsigned char)line[7]))
            include(reading, path, line + 7, depth);
        else if (length > 0 && line[length - 1] == '\\')
            fprintf(reading->out, "%.*s ", (int)length - 1, line);
        else if (length > 0)
            fprintf(reading->out, "%s\n", line);
    }
    free(text);
    return true;
}

char *cryo_conf_read(const char *path)
{
    char *text = NULL;
    size_t length = 0;
    struct reading reading = {.out = open_memstream(&text, &length)};

    if (!reading.out)
        return NULL;

    const bool is_read = add_file(&reading, path, 0);
    if (fclose(reading.out) == 0 && is_read)
        return text;
    free(text);
    return NULL;
}

bool cryo_conf_next_line(const char **position, struct cryo_conf_text *line)
{
    if (!*position || !**position)
        return false;

    const size_t length = strcspn(*position, "\n");
    cryo_copy(line->text, CRYO_MIN(sizeof line->text, length + 1), *position);
    *position += length + ((*position)[length] == '\n');
    return true;
}

struct cryo_conf_text cryo_conf_value(const char *text, const char *key)
{
    struct cryo_conf_text value = {""};

    for (const char *at = text; at && (at = strcasestr(at, key)); at++) {
        const char *rest = at + strlen(key) + strspn(at + strlen(key), BLANKS);

        if ((at > text && !isspace((unsigned char)at[-1])) || *rest != '=')
            continue;
        rest += 1 + strspn(rest + 1, BLANKS);

        const bool is_quoted = *rest == '"';
        rest += is_quoted;
        cryo_copy(value.text,
                  CRYO_MIN(sizeof value.text, strcspn(rest, is_quoted ? "\"\n" : BLANKS "\n") + 1),
                  rest);
    }
    if (cryo_equal(value.text, "(null)"))
        value.text[0] = '\0';
    return value;
}

bool cryo_conf_says_yes(const char *text, const char *key)
{
    struct cryo_conf_text value = cryo_conf_value(text, key);

    for (char *letter = value.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return cryo_is_word_of("yes true on 1", value.text);
}

bool cryo_conf_file_numbers(const char *files, struct cryo_set *numbers)
{
    *numbers = (struct cryo_set){0};
    for (const char *at = files; *at; at += *at == ',') {
        const char *end = at + strcspn(at, "[,");
        const char *start = end;
        struct cryo_set some;
        char list[256];

        if (*end == '[')
            end = ++start + strcspn(end + 1, "]");
        else
            while (start > at && isdigit((unsigned char)start[-1]))
                start--;
        cryo_copy(list, CRYO_MIN(sizeof list, (size_t)(end - start) + 1), start);
        if (!list[0] || !cryo_set_parse(list, &some))
            return false;
        cryo_set_join(numbers, &some);
        at = end + (*end == ']');
    }
    return *files != '\0';
}
