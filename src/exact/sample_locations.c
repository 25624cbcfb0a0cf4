/* Finds the program's instruction for a timer's sample in translated code. */
#include "exact/translated_code.h"
#include "exact/translated_code_private.h"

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
        code ? ct_translated_code_find_translation(code, offsetof(CtTranslationRecord, host), host) : NULL;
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
    const CtFragmentRecord *fragment = is_found ? ct_translated_code_fragment(code, block) : NULL;
    return fragment ? ct_translated_code_locate(code, fragment, block, offset)
                    : ct_executed_translator(executed);
}
