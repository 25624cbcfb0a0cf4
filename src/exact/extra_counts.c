#include "exact/extra_counts.h"

#include "exact/mask.h"
#include "isa/classify.h"

bool ct_extra_amounts(const uint8_t *code, const CtShape *shape, int amounts[CT_EXTRA_COUNT])
{
    if (shape->kind == CT_SHAPE_REPEAT) {
        unsigned loaded, stored;
        ct_shape_repeat_bytes(shape, &loaded, &stored);
        amounts[CT_EXTRA_FLOPS] = amounts[CT_EXTRA_VECTOR_FLOPS] = 0;
        amounts[CT_EXTRA_LOAD_BYTES] = (int)loaded;
        amounts[CT_EXTRA_STORE_BYTES] = (int)stored;
        return true;
    }
    unsigned lanes = ct_mask_of(code, shape).lanes;
    CtWork work;
    if (!lanes || !ct_instruction_classify(CT_ARCH_X86_64, code, shape->length, &work))
        return false;
    amounts[CT_EXTRA_FLOPS] = -(int)(work.flops / lanes);
    amounts[CT_EXTRA_VECTOR_FLOPS] = work.class == CT_CLASS_SCALAR_FP ? 0 : amounts[CT_EXTRA_FLOPS];
    amounts[CT_EXTRA_LOAD_BYTES] = work.masks_memory ? -(int)(work.load_bytes / lanes) : 0;
    amounts[CT_EXTRA_STORE_BYTES] = work.masks_memory ? -(int)(work.store_bytes / lanes) : 0;
    return true;
}
