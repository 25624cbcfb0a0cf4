#include "exact/runtime/cache/patch.h"

static int32_t distance_to(const uint8_t *operand, const void *target)
{
    return (int32_t)((const uint8_t *)target - (operand + sizeof(int32_t)));
}

const uint8_t *ct_jump_target(const uint8_t *operand)
{
    int32_t distance;
    memcpy(&distance, operand, sizeof distance);
    return operand + sizeof distance + distance;
}

void ct_patch_jump(uint8_t *operand, const void *target)
{
    __asm__ volatile("movl %1, (%0)" : : "r"(operand), "r"(distance_to(operand, target)) : "memory");
}

void ct_patch_into_jump(uint8_t *operand, const void *target)
{
    uint8_t *start = operand - 1;
    uint8_t *line_end = (uint8_t *)CT_ALIGN((uintptr_t)start + 1, CT_CACHE_LINE);
    uint8_t *window = CT_MIN(start, line_end - sizeof(uint64_t));
    uint64_t word;
    memcpy(&word, window, sizeof word);
    uint8_t *jump = (uint8_t *)&word + (start - window);
    int32_t distance = distance_to(operand, target);
    jump[0] = CT_OPCODE_JUMP;
    memcpy(jump + 1, &distance, sizeof distance);
    __asm__ volatile("movq %1, (%0)" : : "r"(window), "r"(word) : "memory");
}

/* movl $exit, %gs:CT_CONTEXT_EXIT; jmp ct_gate_enter */
void ct_write_stub(uint8_t stub[CT_STUB_BYTES], uint32_t exit)
{
    static const uint8_t store[] = {0x65, 0xc7, 0x04, 0x25, CT_CONTEXT_EXIT, 0, 0, 0};
    memcpy(stub, store, sizeof store);
    memcpy(stub + sizeof store, &exit, sizeof exit);
    stub[sizeof store + sizeof exit] = CT_OPCODE_JUMP;
    ct_patch_jump(stub + CT_STUB_BYTES - sizeof(int32_t), ct_gate_enter);
}
