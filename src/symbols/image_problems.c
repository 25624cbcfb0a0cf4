/* Tells the user why an image lacks names or source lines. */
#include <string.h>

#include "markers/marker_file.h"
#include "symbols/files.h"
#include "symbols/image.h"
#include "symbols/image_parts.h"
#include "symbols/jit.h"

bool ct_image_drop_if_overwritten(CtImage *image)
{
    const CtBinary *binary = ct_image_binary(image);
    struct stat now;
    if (!binary || !binary->is_mapped)
        return false;
    g_autofree char *path = g_strconcat(image->root, image->path, NULL);
    if (stat(path, &now) != 0)
        return false;
    if (now.st_dev != binary->status.st_dev || now.st_ino != binary->status.st_ino ||
        ct_file_time(&now) == ct_file_time(&binary->status))
        return false;
    /* `touch` changes the time alone. */
    g_autoptr(CtBinary) fresh = ct_binary_open(image->root, image->path);
    if (fresh && *fresh->build_id && strcmp(fresh->build_id, binary->build_id) == 0 &&
        now.st_size == binary->status.st_size)
        image->binary->status = now;
    else
        image->problem =
            g_strdup_printf("%s was overwritten during the recording, so some of its code has no "
                            "names. Delete a binary before copying another to its place.",
                            image->path);
    return image->problem != NULL;
}

static char *note_missing_dwarf(CtImage *image)
{
    g_autofree char *name = g_path_get_basename(image->path);
    GElf_Shdr header;
    const char *lack = ct_binary_section(image->debug ?: image->binary, ".symtab", &header)
                           ? "has no debug information, so it has no source lines or inlined functions"
                           : "is stripped, so it has no source lines, and its private functions are shown as "
                             "func@ADDRESS";
    if (image->debug_path && !image->debug)
        return g_strdup_printf("%s %s. %s was not used, because it comes from another build.", name, lack,
                               image->debug_path);
    if (image->rights.user && !ct_file_is_packaged(image->path))
        return g_strdup_printf("%s %s. Build it with -g, or keep its debug file where user %u, whose program "
                               "it is, may read it.",
                               name, lack, ct_user_id(image->rights.user));
    if (ct_file_is_packaged(image->path))
        return g_strdup_printf("%s %s. Install its debug package (-dbgsym or -dbg on Debian and Ubuntu, "
                               "-debuginfo elsewhere) and record again.",
                               name, lack);
    return g_strdup_printf("%s %s. Build it with -g (-O2 -g is fine), do not strip it, and record again.",
                           name, lack);
}

#define RAISE_MEMORY_LIMIT "Raise 'ulimit -v' or 'ulimit -d', and record again."

static char *note_missing_kernel_symbols(const CtImage *image)
{
    if (image->lacks_memory)
        return g_strdup(
            "Kernel functions have no names, because they do not fit in memory. " RAISE_MEMORY_LIMIT);
    return g_strdup("Kernel functions have no names, because /proc/kallsyms hides their addresses from this "
                    "user. Allow it with: sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
}

char *ct_image_note(CtImage *image)
{
    if (image->problem)
        return g_strdup(image->problem);
    if (image->jit)
        return ct_jit_note(image->jit);
    if (image->kind == CT_MODULE_KERNEL && ct_kernel_symbols_are_empty(ct_image_kernel_symbols(image)))
        return note_missing_kernel_symbols(image);
    if (image->kind != CT_MODULE_FILE || g_str_equal(image->path, CT_MARKER_FILE_PATH))
        return NULL;
    if (!ct_image_has_dwarf(image))
        return note_missing_dwarf(image);
    if (image->lacks_memory)
        return g_strdup_printf("The debug information of %s does not fit in memory, so it has no source "
                               "lines. " RAISE_MEMORY_LIMIT,
                               image->path);
    if (image->sought_dwarf && !image->dwarf)
        return g_strdup_printf(
            "The debug information of %s is damaged, so it has no source lines. Build it again.",
            image->path);
    return image->units ? g_strdup(ct_units_problem(image->units)) : NULL;
}
