#include "ingest/executed.h"

#include "base/clock.h"
#include "symbols/jit.h"
#include "symbols/lines.h"
#include "symbols/trampoline.h"

/* Bytes that are stored as a function of their own. */
typedef struct {
    CtPlace place;
    GBytes *bytes;
    CtId function;
    uint32_t generation;
} Copy;

/* The copies that a JIT's map may yet name. */
typedef struct {
    GPtrArray *copies;
    uint32_t announced; /* how many functions the map had when those were last looked up */
} Unnamed;

struct CtExecuted {
    CtWriter *writer;
    CtImages *images;
    CtLocations *locations;
    GHashTable *copies;         /* a set of Copy */
    GHashTable *copy_locations; /* by the address of the byte in its copy */
    GHashTable *unnamed;        /* for each JIT's image, its Unnamed */
    CtId translator;
    CtId kernel;
};

static guint hash_copy(const void *data)
{
    const Copy *copy = data;
    return copy->place.address + g_bytes_hash(copy->bytes);
}

static gboolean same_copy(const void *left, const void *right)
{
    const Copy *a = left, *b = right;
    return a->place.image == b->place.image && a->place.address == b->place.address &&
           g_bytes_equal(a->bytes, b->bytes);
}

static void free_copy(void *copy)
{
    g_bytes_unref(((Copy *)copy)->bytes);
    g_free(copy);
}

static void free_unnamed(void *unnamed)
{
    g_ptr_array_unref(((Unnamed *)unnamed)->copies);
    g_free(unnamed);
}

CtExecuted *ct_executed_new(CtWriter *writer, CtImages *images, CtLocations *locations)
{
    CtExecuted *executed = g_new(CtExecuted, 1);
    *executed = (CtExecuted){writer,
                             images,
                             locations,
                             g_hash_table_new_full(hash_copy, same_copy, free_copy, NULL),
                             g_hash_table_new(NULL, NULL),
                             g_hash_table_new_full(NULL, NULL, NULL, free_unnamed)};
    return executed;
}

void ct_executed_free(CtExecuted *executed)
{
    g_hash_table_unref(executed->unnamed);
    g_hash_table_unref(executed->copy_locations);
    g_hash_table_unref(executed->copies);
    g_free(executed);
}

CtLoadedImage ct_executed_file(CtExecuted *executed, const CtRawMapping *mapping)
{
    CtImage *image = ct_images_get(executed->images, mapping);
    const CtBinary *binary = image ? ct_image_binary(image) : NULL;
    CtLoadedImage loaded = {image, mapping->start - mapping->file_offset};
    /* The mapping's first page may also hold the end of another segment, which lies elsewhere in memory. */
    for (guint i = 0; binary && i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if ((segment->p_flags & PF_X) && segment->p_offset + segment->p_filesz > mapping->file_offset) {
            loaded.bias -= segment->p_vaddr - segment->p_offset;
            break;
        }
    }
    return loaded;
}

CtLoadedImage ct_executed_generated(CtExecuted *executed, int32_t pid)
{
    return (CtLoadedImage){ct_images_new_jit(executed->images, pid, NULL), 0};
}

bool ct_executed_trace_to(CtExecutedCode *code, const CtLoadedImage *file)
{
    if (!file->image)
        return false;
    size_t available;
    const uint8_t *in_file = ct_image_bytes(file->image, code->address - file->bias, &available);
    if (available >= code->size && memcmp(in_file, code->bytes, code->size) == 0) {
        code->origin = *file;
        return true;
    }
    uint64_t target = ct_trampoline_target(code->bytes, code->size, 0);
    if (!target || !ct_image_bytes(file->image, target - file->bias, &available))
        return false;
    code->leads_to = (CtPlace){file->image, target - file->bias};
    return true;
}

/* How many of the bytes are those of the file's function at `place`. */
static size_t vouched_for(const CtPlace *place, const uint8_t *bytes, size_t size)
{
    CtSymbol function;
    size_t available;
    if (ct_image_jit(place->image) || !ct_image_find_function(place->image, place->address, &function))
        return 0;
    const uint8_t *in_file = ct_image_bytes(place->image, place->address, &available);
    size = MIN(MIN(size, available), function.start + function.size - place->address);
    size_t same = 0;
    while (same < size && in_file[same] == bytes[same])
        same++;
    return same;
}

static CtFunction describe_copy(CtExecuted *executed, const Copy *copy, CtImage *image, const char *name)
{
    return (CtFunction){ct_locations_module(executed->locations, image),
                        copy->generation,
                        name,
                        CT_FUNCTION_FRAGMENT,
                        copy->place.address,
                        g_bytes_get_size(copy->bytes)};
}

static void await_name(CtExecuted *executed, Copy *copy)
{
    Unnamed *unnamed = g_hash_table_lookup(executed->unnamed, copy->place.image);
    if (!unnamed) {
        unnamed = g_new(Unnamed, 1);
        *unnamed = (Unnamed){g_ptr_array_new()};
        g_hash_table_insert(executed->unnamed, copy->place.image, unnamed);
    }
    g_ptr_array_add(unnamed->copies, copy);
}

static CtId store_copy(CtExecuted *executed, Copy *copy, const CtPlace *named_after)
{
    CtImage *image = named_after->image;
    if (ct_image_jit(image))
        ct_jit_advance(ct_image_jit(image), g_get_real_time() * CT_NS_PER_US);
    CtSymbol symbol;
    if (!ct_image_find_function(image, named_after->address, &symbol))
        symbol = (CtSymbol){.kind = CT_FUNCTION_UNKNOWN};
    if (ct_image_jit(image) && symbol.kind == CT_FUNCTION_UNKNOWN)
        await_name(executed, copy);
    g_autoptr(CtLines) lines = ct_lines_read(symbol.kind == CT_FUNCTION_SYMBOL ? image : NULL, &symbol);
    g_autofree char *name = g_steal_pointer(&lines->name) ?: ct_image_name_function(image, &symbol);
    CtBody body = {0};
    body.code = g_bytes_get_data(copy->bytes, &body.code_size);
    CtFunction function = describe_copy(executed, copy, image, name);
    return ct_writer_add_function(executed->writer, &function, &body);
}

static void name_late_arrivals(void *image, void *value, void *data)
{
    CtExecuted *executed = data;
    Unnamed *unnamed = value;
    uint32_t announced = ct_jit_read(ct_image_jit(image));
    if (announced == unnamed->announced)
        return;
    unnamed->announced = announced;
    ct_jit_advance(ct_image_jit(image), g_get_real_time() * CT_NS_PER_US);
    for (guint i = unnamed->copies->len; i-- > 0;) {
        const Copy *copy = unnamed->copies->pdata[i];
        CtSymbol found;
        if (!ct_image_find_function(image, copy->place.address, &found))
            continue;
        CtFunction function = describe_copy(executed, copy, image, found.name);
        ct_writer_update_function(executed->writer, copy->function, &function, NULL);
        g_ptr_array_remove_index_fast(unnamed->copies, i);
    }
}

void ct_executed_flush(CtExecuted *executed)
{
    g_hash_table_foreach(executed->unnamed, name_late_arrivals, executed);
}

static CtId locate_in_copy(CtExecuted *executed, const CtPlace *place, const CtPlace *named_after,
                           const uint8_t *bytes, size_t size, size_t offset)
{
    g_autoptr(GBytes) borrowed = g_bytes_new_static(bytes, size);
    Copy *copy = g_hash_table_lookup(executed->copies, &(Copy){*place, borrowed});
    if (!copy) {
        copy = g_new(Copy, 1);
        *copy =
            (Copy){*place, g_bytes_new(bytes, size), .generation = g_hash_table_size(executed->copies) + 1};
        copy->function = store_copy(executed, copy, named_after);
        g_hash_table_add(executed->copies, copy);
    }
    void *key = (char *)g_bytes_get_data(copy->bytes, NULL) + offset;
    CtId location = GPOINTER_TO_UINT(g_hash_table_lookup(executed->copy_locations, key));
    if (!location) {
        location =
            ct_writer_add_location(executed->writer, &(CtLocation){copy->function, place->address + offset});
        g_hash_table_insert(executed->copy_locations, key, GUINT_TO_POINTER(location));
    }
    return location;
}

static CtId locate(CtExecuted *executed, const CtExecutedCode *code, size_t offset, size_t length,
                   size_t inner, size_t *end)
{
    CtPlace start = {code->origin.image, code->address - code->origin.bias};
    CtPlace place = {start.image, start.address + offset};
    size_t same = vouched_for(&place, code->bytes + offset, code->size - offset);
    if (same >= length) {
        *end = offset + same;
        return ct_locations_counted_place(executed->locations,
                                          &(CtPlace){start.image, start.address + inner});
    }
    /* The copy ends where one of the file's functions starts again. */
    if (ct_image_binary(start.image)) {
        size_t size = length;
        for (CtSymbol function; offset + size < code->size &&
                                !ct_image_find_function(start.image, place.address + size, &function);)
            size++;
        *end = offset + size;
        return locate_in_copy(executed, &place, &place, code->bytes + offset, size, inner - offset);
    }
    *end = code->size;
    return locate_in_copy(executed, &start, code->leads_to.image ? &code->leads_to : &start, code->bytes,
                          code->size, inner);
}

CtId ct_executed_locate(CtExecuted *executed, const CtExecutedCode *code, size_t offset, size_t length,
                        size_t *end)
{
    return locate(executed, code, offset, length, offset, end);
}

CtId ct_executed_locate_after(CtExecuted *executed, const CtExecutedCode *code, size_t offset, size_t length,
                              size_t inner)
{
    size_t end;
    return locate(executed, code, offset, length, inner, &end);
}

void ct_executed_add_cost(CtExecuted *executed, CtId location, int64_t cost)
{
    ct_locations_add_cost(executed->locations, location, cost);
}

static CtId add_stand_in(CtExecuted *executed, const CtModule *module, const char *name)
{
    CtFunction function = {ct_writer_add_module(executed->writer, module), 0, name, CT_FUNCTION_UNKNOWN};
    CtLocation location = {ct_writer_add_function(executed->writer, &function, NULL), 0};
    return ct_writer_add_location(executed->writer, &location);
}

CtId ct_executed_translator(CtExecuted *executed)
{
    static const CtModule module = {"[clocktick]", "", CT_MODULE_UNKNOWN, CT_ARCH_X86_64, ""};
    if (!executed->translator)
        executed->translator = add_stand_in(executed, &module, CT_TRANSLATING);
    return executed->translator;
}

CtId ct_executed_kernel(CtExecuted *executed)
{
    static const CtModule module = {"[kernel]", "", CT_MODULE_KERNEL, CT_ARCH_X86_64,
                                    "Exact counting covers user mode, so the kernel's time is one row. "
                                    "'clocktick record' without --exact "
                                    "splits it by function."};
    if (!executed->kernel)
        executed->kernel = add_stand_in(executed, &module, "[kernel]");
    return executed->kernel;
}
