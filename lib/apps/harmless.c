/* The list of harmless commands and environment files. docs/recognition.md summarises it. */
#include "apps/harmless.h"

#include "apps/match.h"

static bool is_plain_awk(struct cryo_budget *budget, struct cryo_argv arguments);
static bool is_plain_sed(struct cryo_budget *budget, struct cryo_argv arguments);
static bool shows_facts(struct cryo_budget *budget, struct cryo_argv arguments);

const struct cryo_harmless cryo_harmless_commands[] = {
    /* Shell builtins */
    {"cd pushd popd dirs pwd true false exit break continue umask ulimit shopt times jobs "
     "kill unalias limit unlimit rehash",
     .kind = CRYO_HARMLESS_PLAIN},
    {"test [", .kind = CRYO_HARMLESS_TEST},
    {"hash", .kind = CRYO_HARMLESS_PLAIN, .unless = "-p"},
    {"echo :", .kind = CRYO_HARMLESS_PRINT},
    {"printf", .kind = CRYO_HARMLESS_PRINTF},
    {"export declare local readonly typeset", .kind = CRYO_HARMLESS_DECLARE},
    {"set", .kind = CRYO_HARMLESS_SET},
    {"setenv", .kind = CRYO_HARMLESS_SETENV},
    {"read getopts", .kind = CRYO_HARMLESS_READ},
    {"unset unsetenv", .kind = CRYO_HARMLESS_UNSET},
    {"mapfile readarray", .kind = CRYO_HARMLESS_READ, .unless = "-C"},
    {"let", .kind = CRYO_HARMLESS_LET},
    {"shift", .kind = CRYO_HARMLESS_SHIFT},
    {"source .", .kind = CRYO_HARMLESS_SOURCE},
    {"eval", .kind = CRYO_HARMLESS_EVAL},
    {"trap", .kind = CRYO_HARMLESS_TRAP},
    {"wait", .kind = CRYO_HARMLESS_WAIT},
    {"return", .kind = CRYO_HARMLESS_RETURN},
    {"which type", .kind = CRYO_HARMLESS_WHICH},

    /* Environments */
    {"module ml deactivate", .kind = CRYO_HARMLESS_MODULE},
    {"conda mamba micromamba", CRYO_HARMLESS_MODULE, .subcommands = "activate|deactivate"},
    {"conda mamba micromamba", CRYO_HARMLESS_PLAIN, .subcommands = "info|list|env|init|config"},
    {"apptainer singularity", CRYO_HARMLESS_PLAIN, .subcommands = "pull|inspect|cache"},
    {"docker podman", CRYO_HARMLESS_PLAIN, .subcommands = "pull|inspect|images"},
    {"conda mamba micromamba", CRYO_HARMLESS_HOOK,
     .subcommands = "shell|shell.bash|shell.posix|shell.zsh|shell.csh|shell.tcsh"},
    {"pixi", CRYO_HARMLESS_HOOK, .subcommands = "shell-hook"},
    {"spack", CRYO_HARMLESS_HOOK, .subcommands = "load|unload|env"},
    {"cryosparcw", CRYO_HARMLESS_HOOK, .subcommands = "env"},
    {"modulecmd lmod", .kind = CRYO_HARMLESS_HOOK},

    /* Files */
    {"mkdir rmdir rm ls touch chmod chgrp chown setfacl getfacl mktemp stat file du df "
     "sync truncate basename dirname realpath readlink md5sum sha1sum sha256sum cksum gzip gunzip "
     "bzip2 bunzip2 unzip tree dd sleep seq expr yes",
     .kind = CRYO_HARMLESS_PLAIN},
    {"find", CRYO_HARMLESS_PLAIN, .unless = "-exec -execdir -ok -okdir"},
    {"cp mv ln install", CRYO_HARMLESS_TRANSFER, .unless = "--strip-program"},
    {"rsync", CRYO_HARMLESS_TRANSFER, .unless = "-e --rsh --rsync-path"},
    {"tar", CRYO_HARMLESS_PLAIN,
     .unless = "-I -F --use-compress-program --to-command --checkpoint-action --info-script "
               "--new-volume-script"},

    /* Text */
    {"cat", .kind = CRYO_HARMLESS_COPY},
    {"tee", .kind = CRYO_HARMLESS_TEE},
    {"grep egrep fgrep head tail cut tr wc uniq paste join comm diff cmp column fold nl rev tac "
     "shuf bc jq zcat bzcat dos2unix numfmt",
     .kind = CRYO_HARMLESS_FILTER},
    {"sort split", CRYO_HARMLESS_FILTER, .unless = "--compress-program --filter"},
    {"awk gawk mawk", CRYO_HARMLESS_FILTER, .unless = "-f -E -i -l --file --exec --include --load",
     .is_harmless = is_plain_awk},
    {"sed", CRYO_HARMLESS_FILTER, .unless = "-f --file", .is_harmless = is_plain_sed},

    /* Messages */
    {"mail mailx sendmail logger", CRYO_HARMLESS_PRINT, .unless = "--exec"},
    {"tput clear", .kind = CRYO_HARMLESS_PLAIN},

    /* Facts about the machine or the job */
    {"date hostname uname arch whoami id groups uptime free lscpu lsblk lspci lsb_release ps "
     "getconf locale ldd whereis quota nvidia-smi rocm-smi sinfo",
     .kind = CRYO_HARMLESS_PLAIN},
    {"nvcc gcc g++ cmake", CRYO_HARMLESS_PLAIN, .subcommands = "--version|-V"},
    {"pip pip3", CRYO_HARMLESS_PLAIN, .subcommands = "list|freeze|show"},
    {"cryodrgn cryodrgn_utils", CRYO_HARMLESS_PLAIN, .subcommands = "-"},
    {"nproc", .kind = CRYO_HARMLESS_CPU_COUNT},
    {"printenv", .kind = CRYO_HARMLESS_PRINTENV},
    {"squeue sacct sstat seff", .kind = CRYO_HARMLESS_JOB_FACTS},
    {"scontrol", CRYO_HARMLESS_JOB_FACTS, .subcommands = "show", .is_harmless = shows_facts},

    /* RELION's commands that do no computing */
    {"relion_display relion_python_fetch_weights", .kind = CRYO_HARMLESS_PLAIN},
    {"relion_pipeliner", CRYO_HARMLESS_PLAIN, .unless = "--RunJobs"},
    {.names = NULL},
};

/* Outside /etc, each must end in c, e or h: see cryo_is_environment_file. */
static const char *const environment_files[] = {
    "/etc/profile",
    "/etc/profile.d/*",
    "/etc/bashrc",
    "/etc/bash.bashrc",
    "/etc/csh.cshrc",
    "/etc/os-release",
    "*/.bashrc",
    "*/.bash_profile",
    "*/.profile",
    "*/.zshrc",
    "*/.cshrc",
    "*/.tcshrc",
    "*/profile.d/conda.*sh",
    "*/profile.d/mamba.sh",
    "*/profile.d/micromamba.sh",
    "*/profile.d/modules.*sh",
    "*/bin/activate",
    "*/bin/activate.csh",
    "activate",
    "deactivate",
    "*/init/bash",
    "*/init/sh",
    "*/init/zsh",
    "*/init/csh",
    "*/init/tcsh",
    "*/init/profile",
    "*/init/profile.sh",
    "*/spack/setup-env.sh",
    "*/oneapi/setvars.sh",
    "*/sbgrid.shrc",
    "*/sbgrid.cshrc",
};

/* Looks for system(), or a pipe to or from a command. A | in a pattern or string is no pipe. */
static bool awk_runs_command(const char *program)
{
    const bool reads_lines = strstr(program, "getline") != NULL;
    const char *print = strstr(program, "print");
    bool in_string = false;

    for (const char *at = program; (at = strstr(at, "system"));) {
        at += strlen("system");
        at += strspn(at, " \t\n\\");
        if (*at == '(' || cryo_is_mark(*at))
            return true;
    }
    for (const char *at = reads_lines ? program : print; at && *at; at++) {
        if ((at[0] == '\\' && at[1]) || (at[0] == '|' && at[1] == '|'))
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (*at == '|' && !in_string)
            return true;
    }
    return false;
}

static bool is_plain_awk(struct cryo_budget *budget, struct cryo_argv arguments)
{
    for (size_t i = 0; i < arguments.count; i++)
        if (!cryo_spend(budget, 4 * (CRYO_COST_STEP + arguments.words[i].length)) ||
            awk_runs_command(arguments.words[i].text))
            return false;
    return true;
}

/* Looks for sed's e command, or the e flag of its s command. Both run a shell command. */
static bool sed_runs_command(const char *script)
{
    static const char flags[] = "egpiImM0123456789";

    for (const char *at = script; *at;) {
        const size_t length = strspn(at, flags);
        const bool starts_part = at == script || strchr("/|#,@:!$;{ \n", at[-1]);

        if (length && starts_part && strchr(" ;}\n", at[length]) && memchr(at, 'e', length))
            return true;
        at += CRYO_MAX(length, 1);
    }
    return false;
}

/* sed's scripts are its first operand, and whatever follows -e. */
static bool is_plain_sed(struct cryo_budget *budget, struct cryo_argv arguments)
{
    bool expects_script = true;

    for (size_t i = 0; i < arguments.count; i++) {
        const struct cryo_word *word = &arguments.words[i];
        const char *equals = word->text[0] == '-' ? strchr(word->text, '=') : NULL;

        if (!cryo_spend(budget, CRYO_COST_STEP * (2 * word->length + 1)))
            return false;
        if (word->text[0] == '-' && !equals)
            expects_script |= strchr(word->text, 'e') != NULL;
        else if ((equals || expects_script) && sed_runs_command(equals ? equals + 1 : word->text))
            return false;
        else
            expects_script &= equals != NULL;
    }
    return true;
}

/* `scontrol show hostnames` is how a script finds the nodes to start work on. */
static bool shows_facts(struct cryo_budget *budget, struct cryo_argv arguments)
{
    while (arguments.count && !cryo_word_is(arguments.words, "show"))
        arguments = cryo_argv_after(arguments, 1);
    for (size_t i = 1; i < arguments.count; i++)
        if (arguments.words[i].text[0] != '-')
            return cryo_word_in(budget, "job jobs jobid step steps node nodes partition config",
                                arguments.words[i].text, strcspn(arguments.words[i].text, "="));
    return false;
}

bool cryo_is_installed_path(const struct cryo_word *path)
{
    static const char *const directories[] = {"/bin/", "/sbin/", "/condabin/", "/libexec/"};
    const size_t end = path->length - cryo_word_basename(path).length;
    const bool is_absolute =
        path->text[0] == '/' || path->text[0] == '~' || cryo_is_mark(path->text[0]);

    for (size_t i = 0; end && is_absolute && i < CRYO_COUNT(directories); i++) {
        const size_t length = strlen(directories[i]);

        if (end >= length && memcmp(path->text + end - length, directories[i], length) == 0)
            return true;
    }
    return end == 0;
}

bool cryo_harmless_allows(const struct cryo_harmless *harmless, struct cryo_budget *budget,
                          struct cryo_argv command)
{
    const struct cryo_argv arguments = cryo_argv_after(command, 1);

    if (harmless->kind != CRYO_HARMLESS_SITE && !cryo_is_installed_path(command.words))
        return false;
    for (size_t i = 0; harmless->unless && i < arguments.count && !budget->exhausted; i++) {
        const char *word = arguments.words[i].text;
        const size_t length = strcspn(word, "=" CRYO_TEXT_UNSURE);

        cryo_spend(budget, CRYO_COST_STEP + length);
        if (word[0] == '-' && (cryo_word_in(budget, harmless->unless, word, length) ||
                               (length > 2 && cryo_word_in(budget, harmless->unless, word, 2) &&
                                harmless->kind == CRYO_HARMLESS_FILTER)))
            return false;
    }
    return !harmless->is_harmless || harmless->is_harmless(budget, arguments);
}

bool cryo_is_environment_file(struct cryo_budget *budget, const struct cryo_word *path)
{
    const char end = path->text[path->length ? path->length - 1 : 0];

    cryo_spend(budget, CRYO_COST_STEP);
    /* Every file that a script writes is checked, so rule most out cheaply to save budget. */
    if (!path->length || !(cryo_after(path->text, "/etc/") || strchr("ceh", end)))
        return false;
    cryo_spend(budget, path->length + 4 * CRYO_COUNT(environment_files));
    if (cryo_after(path->text, "/etc/") && strstr(path->text, ".."))
        return false;
    for (size_t i = 0; i < CRYO_COUNT(environment_files); i++) {
        const char *pattern = environment_files[i];
        const char last = pattern[strlen(pattern) - 1];

        if ((last == '*' || last == end) &&
            cryo_pattern_matches(budget, pattern, path->text, path->length))
            return true;
    }
    return false;
}
