#include "markers/command_search.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_WORDS = 16, /* as in: mpirun -n 4 numactl -l ./model */
    PIECE_SIZE = 64 << 10,
    /* Reading a program's constants takes a millisecond for every few megabytes. */
    LARGEST_SECTION = 16 << 20,
};

static bool section_holds(int descriptor, const GElf_Shdr *section, const char *text)
{
    if (section->sh_size > LARGEST_SECTION)
        return false;
    g_autofree char *piece = g_malloc(PIECE_SIZE);
    for (uint64_t at = 0; at < section->sh_size; at += PIECE_SIZE - strlen(text)) {
        ssize_t size = pread(descriptor, piece, MIN(PIECE_SIZE, section->sh_size - at),
                             (off_t)(section->sh_offset + at));
        if (size > 0 && memmem(piece, size, text, strlen(text)))
            return true;
    }
    return false;
}

static bool elf_uses_itt(Elf *elf, int descriptor)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));) {
        GElf_Shdr section;
        const char *name = gelf_getshdr(next, &section) ? elf_strptr(elf, names, section.sh_name) : NULL;
        if ((g_strcmp0(name, ".rodata") == 0 && section_holds(descriptor, &section, "ITT-API-Version")) ||
            (g_strcmp0(name, ".dynstr") == 0 && section_holds(descriptor, &section, "__itt_pause_ptr")) ||
            (g_strcmp0(name, ".dynstr") == 0 && section_holds(descriptor, &section, "__itt_task_begin_ptr")))
            return true;
    }
    return false;
}

static bool elf_imports_pcontrol(Elf *elf, int descriptor G_GNUC_UNUSED)
{
    for (Elf_Scn *next = NULL; (next = elf_nextscn(elf, next));) {
        GElf_Shdr section;
        Elf_Data *symbols =
            gelf_getshdr(next, &section) && section.sh_type == SHT_DYNSYM ? elf_getdata(next, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
            const char *name = elf_strptr(elf, section.sh_link, symbol.st_name);
            if (symbol.st_shndx == SHN_UNDEF && name && strcasestr(name, "mpi_pcontrol"))
                return true;
        }
    }
    return false;
}

typedef bool Test(Elf *elf, int descriptor);

static bool program_passes(const char *word, Test *test)
{
    g_autofree char *path = g_find_program_in_path(word);
    bool is_file = path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
    int descriptor = is_file ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    bool passes = elf && test(elf, descriptor);
    elf_end(elf);
    close(descriptor);
    return passes;
}

static bool command_passes(char *const *command, Test *test)
{
    for (int i = 0; i < MOST_WORDS && command[i]; i++)
        if ((i == 0 || strchr(command[i], '/')) && program_passes(command[i], test))
            return true;
    return false;
}

bool ct_command_uses_itt(char *const *command)
{
    return command_passes(command, elf_uses_itt);
}

bool ct_command_imports_pcontrol(char *const *command)
{
    return command_passes(command, elf_imports_pcontrol);
}
