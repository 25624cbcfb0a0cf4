/* Hands each request to the code for its architecture. */
#include "isa/instruction.h"

#include "isa/aarch64.h"
#include "isa/x86.h"

bool ct_instruction_decode(CtArch arch, const uint8_t *code, size_t size, uint64_t address,
                           CtInstruction *instruction)
{
    if (arch == CT_ARCH_AARCH64)
        return ct_aarch64_decode(code, size, address, instruction);
    return arch == CT_ARCH_X86_64 && (ct_x86_decode_common(code, size, address, instruction) ||
                                      ct_x86_decode(code, size, address, instruction));
}

bool ct_instruction_classify(CtArch arch, const uint8_t *code, size_t size, CtWork *work)
{
    if (arch == CT_ARCH_AARCH64)
        return ct_aarch64_classify(code, size, work);
    return arch == CT_ARCH_X86_64 && ct_x86_classify(code, size, work);
}

bool ct_instruction_dataflow(CtArch arch, const uint8_t *code, size_t size, CtDataflow *flow)
{
    return arch == CT_ARCH_X86_64 && ct_x86_dataflow(code, size, flow);
}

char *ct_instruction_text(CtArch arch, const uint8_t *code, size_t size, uint64_t address, CtSyntax syntax,
                          const char *name)
{
    if (arch == CT_ARCH_AARCH64)
        return ct_aarch64_text(code, size, address, name);
    return arch == CT_ARCH_X86_64 ? ct_x86_text(code, size, address, syntax, name) : NULL;
}

const char *ct_instruction_text_problem(CtArch arch)
{
    return arch == CT_ARCH_AARCH64 ? ct_aarch64_text_problem() : NULL;
}

const char *ct_class_name(CtClass class)
{
    static const char *const names[CT_CLASS_COUNT] = {
        [CT_CLASS_INTEGER] = "integer",       [CT_CLASS_BRANCH] = "branch",
        [CT_CLASS_SCALAR_FP] = "scalar-fp",   [CT_CLASS_VECTOR_128] = "vector-128",
        [CT_CLASS_VECTOR_256] = "vector-256", [CT_CLASS_VECTOR_512] = "vector-512",
        [CT_CLASS_OTHER] = "other",
    };
    return names[class];
}

const char *ct_operation_name(CtOperation operation)
{
    static const char *const names[CT_OPERATION_COUNT] = {
        "other", "arithmetic", "divide", "move", "shuffle", "logic", "compare", "convert", "branch"};
    return names[operation];
}

const char *ct_precision_name(CtFloatType precision)
{
    static const char *const names[CT_FLOAT_COUNT] = {NULL,   "double",   "single",
                                                      "half", "bfloat16", "extended"};
    return names[precision];
}
