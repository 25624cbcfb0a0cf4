/* Hands each request to the code for its architecture. */
#include "isa/instruction.h"

#include "isa/x86.h"

bool ct_instruction_decode(CtArch arch, const uint8_t *code, size_t size, uint64_t address,
                           CtInstruction *instruction)
{
    return arch == CT_ARCH_X86_64 && ct_x86_decode(code, size, address, instruction);
}
