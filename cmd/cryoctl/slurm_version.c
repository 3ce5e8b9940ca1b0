/* Reads a plugin's plugin_version symbol with libelf, and the output of `scontrol --version`. */
#include "slurm_version.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

#include "run.h"

static uint32_t value_of(Elf *file, const GElf_Sym *symbol)
{
    Elf_Scn *section = elf_getscn(file, symbol->st_shndx);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Shdr header;
    uint32_t value = 0;

    if (data && data->d_buf && data->d_size >= sizeof value && gelf_getshdr(section, &header) &&
        symbol->st_value - header.sh_addr <= data->d_size - sizeof value)
        memcpy(&value, (const char *)data->d_buf + (symbol->st_value - header.sh_addr),
               sizeof value);
    return value;
}

static uint32_t find_version(Elf *file)
{
    GElf_Shdr header;
    GElf_Sym symbol;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file, section));) {
        Elf_Data *symbols = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM
                                ? elf_getdata(section, NULL)
                                : NULL;

        for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++)
            if (cryo_equal(elf_strptr(file, header.sh_link, symbol.st_name), "plugin_version"))
                return value_of(file, &symbol);
    }
    return 0;
}

uint32_t cryo_plugin_slurm_version(const char *path)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf *file =
        fd >= 0 && elf_version(EV_CURRENT) != EV_NONE ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    const uint32_t version = file ? find_version(file) : 0;

    elf_end(file);
    if (fd >= 0)
        close(fd);
    return version;
}

uint32_t cryo_installed_slurm_version(void)
{
    struct cryo_error unused;
    char *text = cryo_capture((const char *const[]){"scontrol", "--version", NULL},
                              CRYO_ERRORS_HIDDEN, &unused);
    char *at = text ? text + strcspn(text, "0123456789") : NULL;
    uint32_t version = 0;

    for (int part = 0; at && part < 3; part++, at += *at == '.')
        version = version << 8 | (uint32_t)(strtoul(at, &at, 10) & 0xff);
    free(text);
    return version;
}

struct cryo_shown cryo_show_slurm_version(uint32_t version)
{
    struct cryo_shown shown = {""};

    cryo_append(shown.text, sizeof shown.text, "%u.%02u.%u", version >> 16 & 0xff,
                version >> 8 & 0xff, version & 0xff);
    return shown;
}
