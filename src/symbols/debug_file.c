#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <string.h>

#include "base/cursor.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
    UNPACKED_LIMIT = 256 << 20,
};

typedef struct {
    const CtUser *user;
    const char *root;
    const char *build_id;
    uint32_t checksum; /* for a binary without a build id */
    CtBinary *match;
    char *path; /* of the match, or else of the last file that did not match */
} Search;

static bool belongs(const Search *search, const CtBinary *candidate)
{
    if (*search->build_id)
        return strcmp(candidate->build_id, search->build_id) == 0;
    size_t size;
    const uint8_t *data = g_bytes_get_data(candidate->bytes, &size);
    return libdeflate_crc32(0, data, size) == search->checksum;
}

/* Looks in the program's own file system, then in ours. Takes `path`. */
static void try_path(Search *search, char *taken)
{
    g_autofree char *path = taken;
    const char *roots[] = {search->root, *search->root ? "" : NULL, NULL};
    for (const char **root = roots; *root && !search->match; root++) {
        g_autoptr(CtBinary) candidate = ct_binary_open_as(search->user, *root, path);
        GElf_Shdr header;
        if (!candidate ||
            !(ct_binary_has_dwarf(candidate) || ct_binary_section(candidate, ".symtab", &header) ||
              ct_binary_section(candidate, ".debug_str", &header)))
            continue;
        g_free(search->path);
        search->path = g_strdup(path);
        if (belongs(search, candidate))
            search->match = g_steal_pointer(&candidate);
    }
}

static void try_build_id(Search *search)
{
    const char *id = search->build_id;
    if (!*id)
        return;
    try_path(search, g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    /* Where gdb and debuginfod-find leave what the user had them download. It is the recorder's own. */
    const CtUser *user = search->user;
    search->user = *search->root ? user : NULL;
    try_path(search, g_build_filename(g_get_user_cache_dir(), "debuginfod_client", id, "debuginfo", NULL));
    search->user = user;
}

/* Fedora and its relatives keep a stripped binary's private symbols inside it, as a small ELF file in xz. */
static CtBinary *unpack_embedded_symbols(const CtBinary *binary)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(ct_binary_section(binary, ".gnu_debugdata", &header), NULL);
    if (!data || data->d_size == 0)
        return NULL;
    lzma_ret status = LZMA_BUF_ERROR;
    for (size_t capacity = 8 * data->d_size; status == LZMA_BUF_ERROR && capacity <= UNPACKED_LIMIT;
         capacity *= 2) {
        g_autofree uint8_t *plain = g_malloc(capacity);
        uint64_t memory_limit = UNPACKED_LIMIT;
        size_t read = 0, size = 0;
        status = lzma_stream_buffer_decode(&memory_limit, 0, NULL, data->d_buf, &read, data->d_size, plain,
                                           &size, capacity);
        if (status == LZMA_OK)
            return ct_binary_new(g_bytes_new_take(g_steal_pointer(&plain), size));
    }
    return NULL;
}

CtBinary *ct_debug_file_find(const CtBinary *binary, const CtUser *user, const char *root, const char *path,
                             char **found)
{
    Search search = {.user = user, .root = root, .build_id = binary->build_id};
    try_build_id(&search);
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &search.checksum);
    if (link) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_autofree char *name = g_path_get_basename(path);
        if (strcmp(name, link) != 0)
            try_path(&search, g_build_filename(folder, link, NULL));
        try_path(&search, g_build_filename(folder, ".debug", link, NULL));
        try_path(&search, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
    }
    *found = search.path;
    return search.match ?: unpack_embedded_symbols(binary);
}

CtBinary *ct_debug_file_find_shared(const CtBinary *debug, const CtUser *user, const char *root,
                                    const char *path)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(ct_binary_section(debug, ".gnu_debugaltlink", &header), NULL);
    if (!data)
        return NULL;
    CtCursor cursor = ct_cursor(data->d_buf, data->d_size);
    const char *link = ct_cursor_string(&cursor);
    size_t id_size = ct_cursor_left(&cursor);
    g_autofree char *id = ct_build_id_text(ct_cursor_bytes(&cursor, id_size), id_size);
    g_autofree char *folder = g_path_get_dirname(path);
    Search search = {.user = user, .root = root, .build_id = id};
    try_path(&search, g_canonicalize_filename(link, g_path_is_absolute(folder) ? folder : NULL));
    try_build_id(&search);
    g_free(search.path);
    return search.match;
}
