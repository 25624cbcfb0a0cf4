#include "analysis/code/block.h"

CtBlockReader ct_block_reader(void)
{
    return (CtBlockReader){g_array_new(FALSE, FALSE, sizeof(CtBlockInstruction))};
}

void ct_block_reader_clear(CtBlockReader *reader)
{
    g_array_unref(reader->instructions);
}

/* The stored bytes from `address` to the end of its function. */
static const uint8_t *code_at(CtResult *result, CtId function, uint64_t address, CtArch *arch, size_t *size)
{
    const CtFunction *holder = ct_result_function(result, function);
    const CtBody *body = ct_result_body(result, function);
    uint64_t offset = address - holder->start;
    *arch = ct_result_module(result, holder->module)->arch;
    *size = offset < body->code_size ? body->code_size - offset : 0;
    return *size ? body->code + offset : NULL;
}

bool ct_classify_at(CtResult *result, CtId function, uint64_t address, CtWork *work)
{
    CtArch arch;
    size_t size;
    const uint8_t *code = code_at(result, function, address, &arch, &size);
    return code && ct_instruction_classify(arch, code, size, work);
}

bool ct_block_calls_or_returns(CtResult *result, CtId location, uint32_t extent)
{
    const CtLocation *start = ct_result_location(result, location);
    CtArch arch;
    size_t size;
    const uint8_t *code = code_at(result, start->function, start->address, &arch, &size);
    CtInstruction instruction;
    for (uint32_t i = 1; code && i < extent; i++, code += instruction.length, size -= instruction.length)
        if (!ct_instruction_decode(arch, code, size, 0, &instruction))
            return false;
    CtWork work;
    return code && ct_instruction_classify(arch, code, size, &work) &&
           (work.call || g_str_equal(work.mnemonic, "ret"));
}

void ct_block_reader_read(CtBlockReader *reader, CtResult *result, CtId location, uint32_t extent)
{
    if (reader->location == location && reader->extent == extent)
        return;
    *reader = (CtBlockReader){g_array_set_size(reader->instructions, 0), location, extent};
    const CtLocation *start = ct_result_location(result, location);
    uint64_t address = start->address;
    for (uint32_t left = extent; left > 0;) {
        CtArch arch;
        size_t size;
        const uint8_t *code = code_at(result, start->function, address, &arch, &size);
        CtInstruction instruction;
        CtBlockInstruction next = {.address = address};
        next.decoded = code && ct_instruction_decode(arch, code, size, address, &instruction) &&
                       ct_instruction_classify(arch, code, size, &next.work);
        next.count = next.decoded ? 1 : left;
        g_array_append_val(reader->instructions, next);
        address += next.decoded ? instruction.length : 0;
        left -= next.count;
    }
}
