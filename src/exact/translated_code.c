/* The journal lies in memory that the program could have overwritten, so its records are checked. */
#include "exact/translated_code.h"

#include <inttypes.h>

#include "base/notes.h"
#include "base/order.h"
#include "exact/shape.h"
#include "phases/signature.h"
#include "phases/spin.h"

typedef struct {
    CtId location;
    uint32_t extent; /* 0 until the block is known to be a single stretch of instructions */
    CtId last;       /* the location of its last instruction, once that has been asked for */
    bool is_edge;
} Known;

struct CtTranslatedCode {
    const CtTranslatedCodeServices *services;
    CtTranslatedCode *parent;
    int32_t pid;
    CtSpaceHeader header;
    CtExtent journal;  /* the extent that is being read */
    uint32_t position; /* among its records */
    bool is_damaged;
    GArray *modules; /* CtLoadedImage, after the parent's */
    CtLoadedImage generated;
    const CtImage *named_image; /* the latest fragment's, which the next two describe */
    uint32_t image_feature;
    bool image_waits;
    GPtrArray *chunks;       /* of the journal, which hold the translations */
    GPtrArray *translations; /* CtTranslationRecord, in the order of both their counters and their code */
    GArray *locations;       /* a Known for each counter */
    CtCounterTraits *traits;
    GHashTable *corrections; /* by thread slot */
    GHashTable *paths;       /* likewise, a GQueue of CtPathRecords */
};

static void free_paths(void *queue)
{
    g_queue_free_full(queue, g_free);
}

CtTranslatedCode *ct_translated_code_new(const CtTranslatedCodeServices *services, CtExtent journal,
                                         const CtSpaceHeader *header, CtTranslatedCode *parent)
{
    CtTranslatedCode *code = g_rc_box_new(CtTranslatedCode);
    *code = (CtTranslatedCode){
        .services = services,
        .parent = parent ? ct_translated_code_ref(parent) : NULL,
        .journal = journal,
        .header = *header,
        .modules = g_array_new(false, false, sizeof(CtLoadedImage)),
        .chunks = g_ptr_array_new_with_free_func(g_free),
        .translations = g_ptr_array_new(),
        .locations = g_array_new(false, true, sizeof(Known)),
        .traits = ct_counter_traits_new(parent ? parent->traits : NULL, header->first_counter),
        .corrections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .paths = g_hash_table_new_full(NULL, NULL, NULL, free_paths),
    };
    return code;
}

CtTranslatedCode *ct_translated_code_ref(CtTranslatedCode *code)
{
    return g_rc_box_acquire(code);
}

static void clear_code(void *data)
{
    CtTranslatedCode *code = data;
    g_clear_pointer(&code->parent, ct_translated_code_unref);
    g_array_unref(code->modules);
    g_ptr_array_unref(code->chunks);
    g_ptr_array_unref(code->translations);
    g_array_unref(code->locations);
    ct_counter_traits_free(code->traits);
    g_hash_table_unref(code->corrections);
    g_hash_table_unref(code->paths);
}

void ct_translated_code_unref(CtTranslatedCode *code)
{
    g_rc_box_release_full(code, clear_code);
}

uint32_t ct_translated_code_counter_count(const CtTranslatedCode *code)
{
    return MIN(code->header.first_counter + code->locations->len, CT_COUNTER_LIMIT);
}

static CtLoadedImage origin_of(CtTranslatedCode *code, uint32_t module)
{
    const CtTranslatedCode *owner = code;
    while (owner && module <= owner->header.first_module)
        owner = owner->parent;
    uint32_t index = owner ? module - owner->header.first_module - 1 : 0;
    if (owner && index < owner->modules->len && g_array_index(owner->modules, CtLoadedImage, index).image)
        return g_array_index(owner->modules, CtLoadedImage, index);
    if (!code->generated.image)
        code->generated = ct_executed_generated(code->services->executed, code->pid);
    return code->generated;
}

static void note_obstacle(CtTranslatedCode *code, CtObstacle obstacle, uint32_t module, uint64_t address)
{
    CtLoadedImage origin = origin_of(code, module);
    g_autofree char *place =
        g_strdup_printf("0x%" PRIx64 " in %s", address - origin.bias, ct_image_path(origin.image));
    ct_obstacle_note(code->services->parts, obstacle, place);
}

static bool add_module(CtTranslatedCode *code, const CtModuleRecord *module)
{
    if (module->record.size <= sizeof *module ||
        !memchr(module->path, '\0', module->record.size - sizeof *module))
        return false;
    CtRawMapping mapping = {code->pid,    module->start,  module->size,  module->file_offset,
                            module->path, module->device, module->inode, .claimed_user = module->user};
    CtLoadedImage loaded = ct_executed_file(code->services->executed, &mapping);
    g_array_append_val(code->modules, loaded);
    return true;
}

/* Functions are not known yet, so all of a runtime's library is taken for waiting. */
static void add_traits(CtTranslatedCode *code, const CtFragmentRecord *fragment)
{
    CtLoadedImage origin = origin_of(code, fragment->module);
    const char *path = ct_image_path(origin.image);
    if (code->named_image != origin.image) {
        code->named_image = origin.image;
        code->image_feature = ct_feature(strrchr(path, '/') ?: path, 0);
        code->image_waits = ct_spin_rule(path, "") >= CT_SPINS_IF_IT_PAUSES;
    }
    bool waits =
        code->image_waits || ct_code_pauses(CT_ARCH_X86_64, ct_fragment_code(fragment), fragment->code_size);
    for (unsigned i = 0; i < fragment->translation.counter_count; i++) {
        const CtFragmentBlock *block = &ct_fragment_blocks(fragment)[i];
        uint32_t feature =
            code->image_feature ^ ct_feature("", fragment->address + block->offset - origin.bias);
        ct_counter_traits_add_block(code->traits, feature, block->instructions, waits);
    }
}

const CtCounterTraits *ct_translated_code_traits(const CtTranslatedCode *code)
{
    return code->traits;
}

/* `before` and `after` are the sizes on either side of its pieces. */
static bool has_layout(const CtTranslatedCode *code, const CtTranslationRecord *translation, size_t before,
                       size_t after)
{
    return translation->first_counter == ct_translated_code_counter_count(code) &&
           translation->pieces_at == before &&
           translation->record.size >= before + translation->piece_count * sizeof(CtPiece) + after;
}

static void add_translation(CtTranslatedCode *code, const CtTranslationRecord *translation)
{
    g_ptr_array_add(code->translations, (void *)translation);
    g_array_set_size(code->locations, code->locations->len + translation->counter_count);
}

static bool add_fragment(CtTranslatedCode *code, const CtFragmentRecord *fragment)
{
    const CtTranslationRecord *translation = &fragment->translation;
    if (translation->record.size < sizeof *fragment)
        return false;
    size_t blocks_size = translation->counter_count * sizeof(CtFragmentBlock);
    if (!has_layout(code, translation, sizeof *fragment + blocks_size, fragment->code_size))
        return false;
    for (unsigned i = 0; i < translation->counter_count; i++) {
        const CtFragmentBlock *block = &ct_fragment_blocks(fragment)[i];
        if (block->size == 0 || block->offset + block->size > fragment->code_size)
            return false;
    }
    add_translation(code, translation);
    add_traits(code, fragment);
    return true;
}

static bool add_region(CtTranslatedCode *code, const CtRegionRecord *region)
{
    const CtTranslationRecord *translation = &region->translation;
    if (translation->record.size < sizeof *region)
        return false;
    size_t size = sizeof *region + region->position_count * sizeof(CtPosition) +
                  region->vertex_count * sizeof(CtVertex) +
                  translation->counter_count * sizeof(CtCountedEdge);
    if (!has_layout(code, translation, size, 0))
        return false;
    CtCounterPlan plan = ct_translation_plan(translation);
    if (region->position_count == 0 || !ct_counter_plan_is_valid(&plan, translation->first_counter))
        return false;
    add_translation(code, translation);
    ct_counter_traits_add_region(code->traits, &plan, ct_region_positions(region)->block);
    return true;
}

static bool add_edge(CtTranslatedCode *code, const CtEdgeRecord *edge)
{
    const CtTranslationRecord *translation = &edge->translation;
    if (translation->record.size < sizeof *edge || translation->counter_count != 1 ||
        !has_layout(code, translation, sizeof *edge, 0))
        return false;
    add_translation(code, translation);
    g_array_index(code->locations, Known, code->locations->len - 1).is_edge = true;
    ct_counter_traits_add_block(code->traits, 0, 0, false);
    return true;
}

static bool add_path(CtTranslatedCode *code, const CtPathRecord *path)
{
    if (path->record.size < sizeof *path || path->depth > CT_PATH_LIMIT ||
        path->record.size < offsetof(CtPathRecord, calls) + path->depth * sizeof *path->calls)
        return false;
    void *key = GUINT_TO_POINTER(path->thread);
    if (!g_hash_table_contains(code->paths, key))
        g_hash_table_insert(code->paths, key, g_queue_new());
    g_queue_push_tail(g_hash_table_lookup(code->paths, key), g_memdup2(path, path->record.size));
    return true;
}

void ct_translated_code_take_paths(CtTranslatedCode *code, uint32_t thread, uint64_t time, GPtrArray *paths)
{
    GQueue *queue = g_hash_table_lookup(code->paths, GUINT_TO_POINTER(thread));
    while (queue && queue->head && ((const CtPathRecord *)queue->head->data)->time <= time)
        g_ptr_array_add(paths, g_queue_pop_head(queue));
    if (queue && !queue->head)
        g_hash_table_remove(code->paths, GUINT_TO_POINTER(thread));
}

static void add_correction(CtTranslatedCode *code, const CtCorrectionRecord *correction)
{
    void *key = GUINT_TO_POINTER(correction->thread);
    GArray *list = g_hash_table_lookup(code->corrections, key);
    if (!list) {
        list = g_array_new(false, false, sizeof *correction);
        g_hash_table_insert(code->corrections, key, list);
    }
    g_array_append_val(list, *correction);
}

GArray *ct_translated_code_take_corrections(CtTranslatedCode *code, uint32_t thread)
{
    void *list = NULL;
    g_hash_table_steal_extended(code->corrections, GUINT_TO_POINTER(thread), NULL, &list);
    return list;
}

static bool add_record(CtTranslatedCode *code, const CtJournalRecord *record)
{
    const CtObstacleRecord *obstacle = (const void *)record;
    if (record->size < sizeof *record || record->size % sizeof(uint64_t) != 0)
        return false;
    if (record->kind == CT_JOURNAL_MODULE)
        return add_module(code, (const void *)record);
    if (record->kind == CT_JOURNAL_FRAGMENT)
        return add_fragment(code, (const void *)record);
    if (record->kind == CT_JOURNAL_REGION)
        return add_region(code, (const void *)record);
    if (record->kind == CT_JOURNAL_EDGE)
        return add_edge(code, (const void *)record);
    if (record->kind == CT_JOURNAL_PATH)
        return add_path(code, (const void *)record);
    if (record->kind == CT_JOURNAL_CORRECTION && record->size >= sizeof(CtCorrectionRecord))
        add_correction(code, (const void *)record);
    else if (record->kind == CT_JOURNAL_OBSTACLE && record->size >= sizeof *obstacle)
        note_obstacle(code, obstacle->obstacle, obstacle->module, obstacle->address);
    else
        return false;
    return true;
}

/* From a copy, which the program cannot change once it has been checked. */
static bool read_chunk(CtTranslatedCode *code, const char *records, size_t size)
{
    g_autofree char *chunk = g_memdup2(records, size);
    guint translations = code->translations->len;
    size_t at = 0;
    for (const CtJournalRecord *record; at + sizeof *record <= size; at += record->size) {
        record = (const void *)(chunk + at);
        if (record->size > size - at || !add_record(code, record))
            break;
    }
    if (code->translations->len > translations)
        g_ptr_array_add(code->chunks, g_steal_pointer(&chunk));
    return at == size;
}

/* False if it is damaged. */
static bool read_journal(CtTranslatedCode *code)
{
    CtSharedMemory *memory = code->services->memory;
    for (CtJournalHeader *header; (header = ct_shared_memory_at(memory, code->journal));) {
        CtExtent next; /* first, since the length is final once there is one */
        __atomic_load(&header->next, &next, __ATOMIC_ACQUIRE);
        uint32_t length = __atomic_load_n(&header->length, __ATOMIC_ACQUIRE);
        if (length < code->position || length > ct_extent_size(code->journal) - sizeof *header ||
            !read_chunk(code, (const char *)(header + 1) + code->position, length - code->position))
            return false;
        code->position = length;
        if (!next.count)
            break;
        ct_shared_memory_give_back(memory, code->journal);
        code->journal = next;
        code->position = 0;
    }
    return true;
}

void ct_translated_code_update(CtTranslatedCode *code, int32_t pid)
{
    code->pid = pid;
    if (code->is_damaged || read_journal(code))
        return;
    code->is_damaged = true;
    const CtSessionParts *parts = code->services->parts;
    ct_notes_add(parts->notes,
                 "process %d overwrote the translator's memory, so code that it first ran after that is not "
                 "counted. Look for a stray pointer in it.",
                 pid);
    ct_writer_mark_partial(parts->writer, parts->run, "a process overwrote the translator's memory");
}

void ct_translated_code_end(CtTranslatedCode *code)
{
    ct_shared_memory_give_back(code->services->memory, code->journal);
    code->journal = (CtExtent){0};
}

/* The last translation whose member at `field` is at most `value`, or NULL. */
static const CtTranslationRecord *find_translation(const CtTranslatedCode *code, size_t field, uint32_t value)
{
    size_t low = CT_PARTITION_POINT(i, code->translations->len,
                                    G_STRUCT_MEMBER(uint32_t, code->translations->pdata[i], field) <= value);
    return low > 0 ? code->translations->pdata[low - 1] : NULL;
}

/* That of `code` or an ancestor. NULL if the counter is not known. */
static const CtTranslationRecord *translation_of(const CtTranslatedCode *code, uint32_t counter)
{
    while (code && counter < code->header.first_counter)
        code = code->parent;
    if (!code || counter >= ct_translated_code_counter_count(code))
        return NULL;
    return find_translation(code, offsetof(CtTranslationRecord, first_counter), counter);
}

static const CtFragmentRecord *fragment_of(const CtTranslatedCode *code, uint32_t block)
{
    const CtTranslationRecord *translation = translation_of(code, block);
    return translation && translation->record.kind == CT_JOURNAL_FRAGMENT ? (const void *)translation : NULL;
}

static CtExecutedCode code_of(CtTranslatedCode *code, const CtFragmentRecord *fragment)
{
    CtExecutedCode bytes = {origin_of(code, fragment->module), fragment->address, ct_fragment_code(fragment),
                            fragment->code_size};
    for (const CtTranslatedCode *owner = code; owner && bytes.origin.image == code->generated.image;
         owner = owner->parent)
        for (guint i = owner->modules->len; i-- > 0;)
            if (ct_executed_trace_to(&bytes, &g_array_index(owner->modules, CtLoadedImage, i)))
                return bytes;
    return bytes;
}

static CtShape shape_at(const CtExecutedCode *bytes, size_t offset)
{
    CtShape shape;
    ct_shape_decode(bytes->bytes + offset, bytes->size - offset, &shape);
    shape.length = MIN(shape.length, bytes->size - offset);
    return shape;
}

/* Whether the decoder that views use knows it. Those that it does not were still run and counted. */
static bool is_classifiable(CtTranslatedCode *code, const CtFragmentRecord *fragment, size_t offset,
                            const CtShape *shape)
{
    CtInstruction instruction;
    if ((shape->map <= 1 && shape->encoding == CT_ENCODING_LEGACY) ||
        ct_instruction_decode(CT_ARCH_X86_64, ct_fragment_code(fragment) + offset, shape->length, 0,
                              &instruction))
        return true;
    note_obstacle(code, CT_OBSTACLE_UNCLASSIFIED, fragment->module, fragment->address + offset);
    return false;
}

static size_t split(CtTranslatedCode *code, const CtFragmentRecord *fragment, size_t from, size_t to,
                    CtBlockPart *parts)
{
    CtExecutedCode bytes = code_of(code, fragment);
    size_t count = 0;
    for (size_t at = from, end = from; at < to && count < CT_BLOCK_PART_LIMIT;) {
        CtShape shape = shape_at(&bytes, at);
        bool is_known = is_classifiable(code, fragment, at, &shape);
        if (at + shape.length > end || !is_known)
            parts[count++] =
                (CtBlockPart){ct_executed_locate(code->services->executed, &bytes, at, shape.length, &end)};
        parts[count - 1].extent++;
        at += shape.length;
        end = is_known ? end : at;
    }
    return count;
}

/* NULL if the counter is not known. */
static Known *known_of(const CtTranslatedCode *code, uint32_t counter)
{
    while (code && counter < code->header.first_counter)
        code = code->parent;
    if (!code || counter >= ct_translated_code_counter_count(code))
        return NULL;
    return &g_array_index(code->locations, Known, counter - code->header.first_counter);
}

const CtEdgeRecord *ct_translated_code_edge(const CtTranslatedCode *code, uint32_t counter)
{
    const Known *known = known_of(code, counter);
    return known && known->is_edge ? (const void *)translation_of(code, counter) : NULL;
}

static size_t find_extras(CtTranslatedCode *code, const CtFragmentRecord *fragment, size_t from, size_t to,
                          CtBlockPart *parts)
{
    CtExecutedCode bytes = code_of(code, fragment);
    size_t count = 0;
    for (size_t at = from, end; at < to && count < CT_BLOCK_PART_LIMIT;) {
        CtShape shape = shape_at(&bytes, at);
        CtBlockPart part = {0};
        if (ct_extra_amounts(bytes.bytes + at, &shape, part.amounts)) {
            part.location = ct_executed_locate(code->services->executed, &bytes, at, shape.length, &end);
            parts[count++] = part;
        }
        at += shape.length;
    }
    return count;
}

size_t ct_translated_code_describe(CtTranslatedCode *code, uint32_t block, unsigned from, unsigned to,
                                   CtBlockPart parts[CT_BLOCK_PART_LIMIT])
{
    while (code && block < code->header.first_counter)
        code = code->parent;
    if (!code || block >= ct_translated_code_counter_count(code))
        return 0;
    Known *known = &g_array_index(code->locations, Known, block - code->header.first_counter);
    bool is_whole = from == 0 && to == UINT_MAX;
    if (is_whole && known->extent) {
        parts[0] = (CtBlockPart){known->location, known->extent};
        return 1;
    }
    const CtFragmentRecord *fragment = fragment_of(code, block);
    if (!fragment)
        return 0;
    const CtFragmentBlock *shape = &ct_fragment_blocks(fragment)[block - fragment->translation.first_counter];
    size_t start = shape->offset + from, end = shape->offset + MIN(to, shape->size);
    if (shape->instructions == 0)
        return find_extras(code, fragment, start, end, parts);
    size_t count = split(code, fragment, start, end, parts);
    if (is_whole && count == 1)
        *known = (Known){parts[0].location, shape->instructions, known->last};
    return count;
}

uint32_t ct_translated_code_find_lanes(const CtTranslatedCode *code, uint32_t block, uint32_t *offset)
{
    const CtFragmentRecord *fragment = fragment_of(code, block);
    if (!fragment)
        return CT_NO_BLOCK;
    const CtFragmentBlock *blocks = ct_fragment_blocks(fragment);
    uint32_t first = fragment->translation.first_counter;
    uint32_t wanted = blocks[block - first].offset + *offset;
    for (uint32_t i = block - first + 1; i < fragment->translation.counter_count && !blocks[i].instructions;
         i++) {
        if (wanted - blocks[i].offset < blocks[i].size) {
            *offset = wanted - blocks[i].offset;
            return first + i;
        }
    }
    return CT_NO_BLOCK;
}

static bool is_runtime(const CtTranslatedCode *code, uint64_t address)
{
    const CtSpaceHeader *header = &code->header;
    return (address >= header->runtime_start && address < header->runtime_end) ||
           (address >= header->cache_code_end && address < header->cache_end);
}

bool ct_translated_code_is_overhead(const CtTranslatedCode *code, uint64_t address)
{
    return address >= code->header.runtime_start && address < code->header.program_calls;
}

/* A timer's sample lands after the instruction that took the time. If the program was at the same point
 * before that one, it was the translator's. Where a block starts, a branch may have led there instead. */
static bool follows_added_code(const CtTranslationRecord *translation, uint32_t host, CtPiece piece)
{
    if (piece.flags & CT_PIECE_LOOKING)
        return true;
    CtPiece before = ct_translation_piece_at(translation, host - 1);
    if (before.length == 0 || before.position >= ct_translation_position_count(translation))
        return false;
    CtPosition now = ct_translation_position(translation, piece.position);
    CtPosition then = ct_translation_position(translation, before.position);
    bool has_called = piece.flags & ~before.flags & CT_PIECE_PUSHED;
    return now.address == then.address && now.size == then.size && piece.offset == before.offset &&
           !has_called;
}

/* The block that was running at `host` in the cache, and the offset in that. False if there is none. */
static bool find_instruction(const CtTranslatedCode *code, uint32_t host, uint32_t *block, size_t *offset,
                             uint32_t *flags)
{
    while (code && host < code->header.first_host)
        code = code->parent;
    const CtTranslationRecord *translation =
        code ? find_translation(code, offsetof(CtTranslationRecord, host), host) : NULL;
    if (!translation)
        return false;
    CtPiece piece = ct_translation_piece_at(translation, host);
    if (piece.length == 0 || piece.position >= ct_translation_position_count(translation))
        return false;
    *block = ct_translation_position(translation, piece.position).block;
    *offset = piece.offset;
    *flags |= follows_added_code(translation, host, piece) ? CT_SAMPLE_ADDED_CODE : 0;
    *flags |= translation->record.kind == CT_JOURNAL_FRAGMENT ? CT_SAMPLE_FIRST_TIER : 0;
    return true;
}

/* The instruction that holds the byte at `offset` from a block's start. Past the fragment's last instruction,
 * that one stands in for the next. */
static CtId locate(CtTranslatedCode *code, const CtFragmentRecord *fragment, uint32_t block, size_t offset)
{
    while (block < code->header.first_counter)
        code = code->parent;
    CtExecutedCode bytes = code_of(code, fragment);
    size_t at = ct_fragment_blocks(fragment)[block - fragment->translation.first_counter].offset;
    size_t wanted = MIN(at + offset, bytes.size - 1);
    size_t length = shape_at(&bytes, at).length;
    /* In the same function as the block's count, although nameless code is stored from wherever it is asked
     * for. */
    size_t start = at, start_length = length;
    for (size_t end = at;; at += length, length = shape_at(&bytes, at).length) {
        if (at + length > end)
            ct_executed_locate(code->services->executed, &bytes, start = at, start_length = length, &end);
        if (at + length > wanted)
            return ct_executed_locate_after(code->services->executed, &bytes, start, start_length, at);
    }
}

CtId ct_translated_code_first_location(CtTranslatedCode *code, uint32_t block)
{
    CtBlockPart parts[CT_BLOCK_PART_LIMIT];
    return ct_translated_code_describe(code, block, 0, UINT_MAX, parts) > 0 ? parts[0].location : 0;
}

CtId ct_translated_code_last_location(CtTranslatedCode *code, uint32_t block)
{
    Known *known = known_of(code, block);
    const CtFragmentRecord *fragment = known && !known->last ? fragment_of(code, block) : NULL;
    if (fragment) {
        size_t size = ct_fragment_blocks(fragment)[block - fragment->translation.first_counter].size;
        known->last = locate(code, fragment, block, size - 1);
    }
    return known ? known->last : 0;
}

CtId ct_translated_code_sample_location(CtTranslatedCode *code, uint64_t address, uint32_t *flags)
{
    CtExecuted *executed = code->services->executed;
    if (is_runtime(code, address))
        return ct_executed_translator(executed);
    if (address < code->header.cache_start || address >= code->header.cache_code_end)
        return 0;
    uint32_t block;
    size_t offset;
    bool is_found = find_instruction(code, address - code->header.cache_start, &block, &offset, flags);
    const CtFragmentRecord *fragment = is_found ? fragment_of(code, block) : NULL;
    return fragment ? locate(code, fragment, block, offset) : ct_executed_translator(executed);
}
