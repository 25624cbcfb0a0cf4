#include "analysis/code/code.h"

#include "base/order.h"

int ct_code_containing(const CtCode *code, uint64_t address)
{
    const CtInstruction *all = code->instructions;
    int last = (int)CT_PARTITION_POINT(i, code->count, all[i].address <= address) - 1;
    return last >= 0 && address - all[last].address < all[last].length ? last : CT_CODE_NOWHERE;
}

int ct_code_find(const CtCode *code, uint64_t address)
{
    int index = ct_code_containing(code, address);
    return index != CT_CODE_NOWHERE && code->instructions[index].address == address ? index : CT_CODE_NOWHERE;
}
