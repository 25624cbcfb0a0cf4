/* Finds the locations of the instructions in a translated block. */
#include "exact/shape.h"
#include "exact/translated_code.h"
#include "exact/translated_code_private.h"

static CtExecutedCode code_of(CtTranslatedCode *code, const CtFragmentRecord *fragment)
{
    CtExecutedCode bytes = {ct_translated_code_origin(code, fragment->module), fragment->address,
                            ct_fragment_code(fragment), fragment->code_size};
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
    ct_translated_code_note_obstacle(code, CT_OBSTACLE_UNCLASSIFIED, fragment->module,
                                     fragment->address + offset);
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
    CtKnownCounter *known =
        &g_array_index(code->locations, CtKnownCounter, block - code->header.first_counter);
    bool is_whole = from == 0 && to == UINT_MAX;
    if (is_whole && known->extent) {
        parts[0] = (CtBlockPart){known->location, known->extent};
        return 1;
    }
    const CtFragmentRecord *fragment = ct_translated_code_fragment(code, block);
    if (!fragment)
        return 0;
    const CtFragmentBlock *shape = &ct_fragment_blocks(fragment)[block - fragment->translation.first_counter];
    size_t start = shape->offset + from, end = shape->offset + MIN(to, shape->size);
    if (shape->instructions == 0)
        return find_extras(code, fragment, start, end, parts);
    size_t count = split(code, fragment, start, end, parts);
    if (is_whole && count == 1)
        *known = (CtKnownCounter){parts[0].location, shape->instructions, .last = known->last};
    return count;
}

uint32_t ct_translated_code_find_lanes(const CtTranslatedCode *code, uint32_t block, uint32_t *offset)
{
    const CtFragmentRecord *fragment = ct_translated_code_fragment(code, block);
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

CtId ct_translated_code_locate(CtTranslatedCode *code, const CtFragmentRecord *fragment, uint32_t block,
                               size_t offset)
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
    CtKnownCounter *known = ct_translated_code_known(code, block);
    const CtFragmentRecord *fragment =
        known && !known->last ? ct_translated_code_fragment(code, block) : NULL;
    if (fragment) {
        size_t size = ct_fragment_blocks(fragment)[block - fragment->translation.first_counter].size;
        known->last = ct_translated_code_locate(code, fragment, block, size - 1);
    }
    return known ? known->last : 0;
}

CtId ct_translated_code_location(CtTranslatedCode *code, uint32_t block, uint32_t offset)
{
    const CtFragmentRecord *fragment = ct_translated_code_fragment(code, block);
    return fragment ? ct_translated_code_locate(code, fragment, block, offset) : 0;
}
