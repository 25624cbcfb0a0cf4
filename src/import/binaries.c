#include "import/binaries.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "symbols/files.h"

typedef struct {
    CtImageFinder finder;
    const CtPerfHeader *header;
    const char *symfs;
    CtArch arch;
    int64_t written;
    bool is_this_host;
} Binaries;

/* A file in one of perf's build-id caches, such as the one that `perf archive` packs. */
static char *cached_path(const char *cache, const char *id, const char *name)
{
    return g_strdup_printf("%s/.build-id/%.2s/%s%s", cache, id, id + 2, name);
}

static char *user_cache(void)
{
    return g_strdup(g_getenv("PERF_BUILDID_DIR")) ?: g_build_filename(g_get_home_dir(), ".debug", NULL);
}

static CtBinary *open_with_id(const char *root, const char *path, const char *id)
{
    g_autoptr(CtBinary) binary = ct_binary_open(root, path);
    return binary && g_str_has_prefix(binary->build_id, id) ? g_steal_pointer(&binary) : NULL;
}

static CtBinary *open_cached(const char *cache, const char *id)
{
    static const char *const names[] = {"/elf", "/vdso", ""};
    CtBinary *binary = NULL;
    for (size_t i = 0; !binary && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = cached_path(cache, id, names[i]);
        binary = open_with_id("", path, id);
    }
    return binary;
}

static void find_by_id(const Binaries *binaries, const char *id, CtImageSource *source)
{
    const char *symfs = binaries->symfs;
    if (symfs) {
        const char *name = strrchr(source->path, '/');
        source->binary = open_with_id(symfs, source->path, id);
        source->root = source->binary ? symfs : NULL;
        if (!source->binary && name)
            source->binary = open_with_id(symfs, name, id);
        if (!source->binary)
            source->binary = open_cached(symfs, id);
    }
    g_autofree char *cache = user_cache();
    if (!source->binary && source->kind == CT_MODULE_FILE)
        source->binary = open_with_id("", source->path, id);
    if (!source->binary)
        source->binary = open_cached(cache, id);
}

static void find_by_path(const Binaries *binaries, const CtRawMapping *mapping, CtImageSource *source)
{
    if (binaries->symfs && (source->binary = ct_binary_open(binaries->symfs, source->path))) {
        source->root = binaries->symfs;
        return;
    }
    g_autoptr(CtBinary) binary = binaries->is_this_host ? ct_binary_open("", source->path) : NULL;
    if (binary && binary->status.st_ino == mapping->inode &&
        ct_file_time(&binary->status) <= binaries->written)
        source->binary = g_steal_pointer(&binary);
}

static char *explain_absence(const Binaries *binaries, const char *path, const char *id)
{
    if (*id)
        return g_strdup_printf("%s has no function names: no file with its build id, %s, was found. Copy it "
                               "from the recorded machine into a folder, and give that as --symfs.",
                               path, id);
    return g_strdup_printf(
        "%s has no function names: the recording has no build id for it, and %s. Put it at "
        "that path under a folder, and give that as --symfs (/ trusts this machine's files).",
        path,
        binaries->is_this_host ? "the file has changed or gone" : "is not known to come from this machine");
}

static CtImage *open_image(const CtImageFinder *finder, const CtRawMapping *mapping, const char *path)
{
    const Binaries *binaries = (const Binaries *)finder;
    const CtPerfBuildId *listed = g_hash_table_lookup(binaries->header->build_ids, mapping->path);
    g_autofree char *id = listed && !mapping->build_id_size
                              ? ct_build_id_text(listed->bytes, listed->size)
                              : ct_build_id_text(mapping->build_id, mapping->build_id_size);
    CtImageSource source = {*path == '[' ? CT_MODULE_VDSO : CT_MODULE_FILE, binaries->arch, path};
    if (*id)
        find_by_id(binaries, id, &source);
    else if (source.kind == CT_MODULE_FILE)
        find_by_path(binaries, mapping, &source);
    g_autofree char *problem = source.binary ? NULL : explain_absence(binaries, path, id);
    source.problem = problem;
    return ct_image_new(&source);
}

/* Each boot puts the kernel at another address, so a list of its symbols is good for one boot alone. */
static char *read_kallsyms(const CtPerfHeader *header, const char *path)
{
    g_autofree char *text = NULL;
    if (!header->kernel_anchor_address || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    g_autofree char *line =
        g_strdup_printf("%" PRIx64 " T %s\n", header->kernel_anchor_address, header->kernel_anchor);
    return strcasestr(text, line) ? g_steal_pointer(&text) : NULL;
}

static char *find_kallsyms(const Binaries *binaries, bool is_this_kernel)
{
    const CtPerfBuildId *listed = g_hash_table_lookup(binaries->header->build_ids, "[kernel.kallsyms]");
    g_autofree char *id = listed && listed->size ? ct_build_id_text(listed->bytes, listed->size) : NULL;
    g_autofree char *cache = user_cache();
    const char *symfs = binaries->symfs;
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    if (symfs)
        g_ptr_array_add(places, g_build_filename(symfs, "proc", "kallsyms", NULL));
    if (symfs && id)
        g_ptr_array_add(places, cached_path(symfs, id, "/kallsyms"));
    if (is_this_kernel)
        g_ptr_array_add(places, g_strdup("/proc/kallsyms"));
    if (binaries->is_this_host && id)
        g_ptr_array_add(places, cached_path(cache, id, "/kallsyms"));
    char *text = NULL;
    for (guint i = 0; !text && i < places->len; i++)
        text = read_kallsyms(binaries->header, places->pdata[i]);
    return text;
}

CtImageFinder *ct_binaries_new(const CtInput *input, const CtPerfHeader *header, CtArch arch)
{
    struct utsname system;
    uname(&system);
    Binaries *binaries = g_new(Binaries, 1);
    *binaries = (Binaries){
        .finder.open = open_image,
        .header = header,
        .symfs = input->options->symfs,
        .arch = arch,
        .written = input->written,
        .is_this_host = g_strcmp0(header->host, system.nodename) == 0,
    };
    binaries->finder.kallsyms =
        find_kallsyms(binaries, binaries->is_this_host && g_strcmp0(header->kernel, system.release) == 0);
    binaries->finder.jit_root = binaries->symfs ?: binaries->is_this_host ? "" : NULL;
    return &binaries->finder;
}

void ct_binaries_free(CtImageFinder *finder)
{
    g_free(finder->kallsyms);
    g_free(finder);
}
