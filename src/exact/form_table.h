/* The CtOperandForm of every opcode. The runtime has no decoder that knows operands, so the recorder asks its
 * own about each opcode, and shares the answers. */
#pragma once

#include "exact/shape.h"
#include "isa/operand_form.h"

enum {
    CT_FORM_MAPS = 7,
    CT_FORM_VARIANTS =
        8, /* ModRM's middle field in a legacy opcode; otherwise the length and the broadcast */
    CT_FORM_LIMIT = 256,
    CT_UNKNOWN_FORM = 0,
};

typedef enum {
    CT_FAMILY_LEGACY,
    CT_FAMILY_VEX,
    CT_FAMILY_EVEX,
    CT_FAMILY_COUNT,
} CtOpcodeFamily;

/* As VEX numbers them. */
typedef enum {
    CT_SELECTS_NONE,
    CT_SELECTS_66,
    CT_SELECTS_F3,
    CT_SELECTS_F2,
    CT_SELECTOR_COUNT,
} CtSelectingPrefix;

typedef struct {
    CtOperandForm forms[CT_FORM_LIMIT];
    uint8_t numbers[CT_FAMILY_COUNT][CT_FORM_MAPS][UINT8_MAX + 1][CT_SELECTOR_COUNT][2][CT_FORM_VARIANTS];
} CtFormTable;

/* For the recorder. `table` holds zeros. */
void ct_form_table_fill(CtFormTable *table);

static inline CtOperandForm ct_form_table_find(const CtFormTable *table, const uint8_t *code,
                                               const CtShape *shape)
{
    if (shape->map >= CT_FORM_MAPS)
        return table->forms[CT_UNKNOWN_FORM];
    const uint8_t *prefix = code + shape->prefix_end;
    unsigned family = CT_FAMILY_VEX, selector, is_wide, variant;
    if (shape->encoding == CT_ENCODING_LEGACY) {
        family = CT_FAMILY_LEGACY;
        selector = !shape->repeat                   ? shape->short_operand
                   : shape->repeat == CT_PREFIX_REP ? CT_SELECTS_F3
                                                    : CT_SELECTS_F2;
        is_wide = (shape->rex & CT_REX_W) != 0;
        variant = shape->modrm_at ? code[shape->modrm_at] >> 3 & 7 : 0;
    } else {
        uint8_t common = prefix[shape->encoding == CT_ENCODING_VEX2 ? 1 : 2];
        selector = common & 3;
        is_wide = shape->encoding != CT_ENCODING_VEX2 && common >> 7;
        variant = common >> 2 & 1;
    }
    if (shape->encoding == CT_ENCODING_EVEX) {
        family = CT_FAMILY_EVEX;
        variant = prefix[3] >> 4 & 7;
    }
    return table->forms[table->numbers[family][shape->map][shape->opcode][selector][is_wide][variant]];
}
