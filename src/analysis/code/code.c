#include "analysis/code/code.h"

int ct_code_containing(const CtCode *code, uint64_t address)
{
    for (int low = 0, high = code->count; low < high;) {
        int middle = low + (high - low) / 2;
        const CtInstruction *instruction = &code->instructions[middle];
        if (address < instruction->address)
            high = middle;
        else if (address - instruction->address >= instruction->length)
            low = middle + 1;
        else
            return middle;
    }
    return CT_CODE_NOWHERE;
}

int ct_code_find(const CtCode *code, uint64_t address)
{
    int index = ct_code_containing(code, address);
    return index != CT_CODE_NOWHERE && code->instructions[index].address == address ? index : CT_CODE_NOWHERE;
}
