/* Prints what src/isa makes of raw code on standard input: x86-64, or AArch64 if there is an argument. */
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "isa/classify.h"
#include "isa/disassemble.h"

static void print_instruction(CtArch arch, const uint8_t *code, const CtInstruction *instruction)
{
    CtWork work;
    ct_instruction_classify(arch, code, instruction->length, &work);
    size_t offset = instruction->address;
    g_autofree char *intel =
        ct_instruction_text(arch, code, instruction->length, offset, CT_SYNTAX_INTEL, NULL);
    g_autofree char *att = ct_instruction_text(arch, code, instruction->length, offset, CT_SYNTAX_ATT, NULL);
    printf("%zu\t%s\t%s\t%s %s", offset, intel, att, ct_class_name(work.class), work.extension);
    if (work.flops > 0)
        printf(" flops=%u", work.flops);
    if (work.loads)
        printf(" load=%u", work.load_bytes);
    if (work.stores)
        printf(" store=%u", work.store_bytes);
    printf("%s%s%s%s\t%s\t%" PRIx64 "\n", work.fma ? " fma" : "", work.masked ? " masked" : "",
           work.branch ? " branch" : "", work.call ? " call" : "", work.mnemonic, instruction->operand);
}

int main(int argc, char **argv G_GNUC_UNUSED)
{
    CtArch arch = argc > 1 ? CT_ARCH_AARCH64 : CT_ARCH_X86_64;
    g_autofree uint8_t *code = NULL;
    size_t size;
    if (!g_file_get_contents("/dev/stdin", (char **)&code, &size, NULL))
        return 1;
    CtInstruction instruction;
    for (size_t offset = 0; offset < size; offset += instruction.length) {
        if (!ct_instruction_decode(arch, code + offset, size - offset, offset, &instruction)) {
            fprintf(stderr, "cannot decode at %zu\n", offset);
            return 1;
        }
        print_instruction(arch, code + offset, &instruction);
    }
    return 0;
}
