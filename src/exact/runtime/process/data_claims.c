#include "exact/runtime/process/data_claims.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "exact/runtime/base/pool.h"
#include "exact/runtime/cache/allocators.h"
#include "exact/runtime/cache/file_symbols.h"
#include "exact/runtime/cache/mappings.h"
#include "exact/runtime/simulation/data_map.h"

#define DEEPEST_STACK (256ULL << 30)

typedef struct {
    uint32_t module;
    uint64_t bias;
    CtCodeRange code;
} File;

/* A star stands for anything, and the symbol may then go on after the pattern's end. */
static bool fits(const char *name, const char *pattern)
{
    for (; *pattern && *pattern == *name; pattern++)
        name++;
    if (*pattern != '*')
        return !*pattern && (!*name || *name == '@');
    while (*name && !ct_after_prefix(name, pattern + 1))
        name++;
    return *name;
}

static void add_if_allocator(const File *file, const char *name, CtCodeRange function)
{
    const CtCacheModel *model = &ct_control()->caches;
    for (unsigned i = 0; i < CT_MIN(model->allocator_count, CT_ALLOCATOR_LIMIT); i++)
        if (fits(name, model->allocators[i].name))
            ct_allocators_add(i + 1, function, file->code);
}

static void add_symbol(const char *name, const Elf64_Sym *symbol,
                       uint64_t file_offset __attribute__((unused)), void *data)
{
    const File *file = data;
    uint64_t address = file->bias + symbol->st_value;
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if (type == STT_FUNC && address >= file->code.start && address < file->code.end)
        add_if_allocator(file, name, (CtCodeRange){address, address + symbol->st_size});
    else if (type == STT_OBJECT && symbol->st_size >= CT_LINE_SIZE)
        ct_data_claim(address, symbol->st_size,
                      ct_data_add((CtDataOrigin){CT_DATA_STATIC, file->module, address}));
}

static void claim_file(File file, int descriptor, uint64_t offset)
{
    static CtElf elf;
    struct stat status = {0};
    if (!ct_elf_read(descriptor, &elf) || CT_SYSCALL(SYS_fstat, descriptor, &status) != 0)
        return;
    const Elf64_Phdr *end = elf.segments + elf.header.e_phnum, *code = elf.segments;
    while (code < end &&
           !(code->p_type == PT_LOAD && code->p_flags & PF_X && CT_PAGE_START(code->p_offset) == offset))
        code++;
    if (code == end)
        return;
    file.bias = file.code.start - CT_PAGE_START(code->p_vaddr);
    uint32_t rest = ct_data_add((CtDataOrigin){CT_DATA_SMALL_STATIC, file.module});
    for (const Elf64_Phdr *segment = elf.segments; segment < end; segment++)
        if (segment->p_type == PT_LOAD)
            ct_data_claim(file.bias + segment->p_vaddr, segment->p_memsz, rest);
    ct_file_symbols_each(descriptor, status.st_size, add_symbol, &file);
}

void ct_claim_mapping(uint64_t start, uint64_t size, int flags, int descriptor, uint64_t offset)
{
    if (!ct_control()->caches.is_on)
        return;
    CtCodeRange range = {start, start + size};
    ct_allocators_forget(range);
    const CtProgramMapping *code = descriptor >= 0 ? ct_code_mapping_at(start) : NULL;
    if (code && code->module)
        claim_file((File){code->module, .code = range}, descriptor, offset);
    else if (flags & MAP_STACK)
        ct_data_claim(start, size, CT_STACK_DATA);
}

void ct_claim_nothing(uint64_t start, uint64_t size)
{
    if (!ct_control()->caches.is_on)
        return;
    ct_allocators_forget((CtCodeRange){start, start + size});
    ct_data_claim(start, size, CT_UNKNOWN_DATA);
}

void ct_claim_stack(uint64_t top)
{
    uint64_t depth = CT_MIN(ct_limit(RLIMIT_STACK), DEEPEST_STACK);
    if (ct_control()->caches.is_on)
        ct_data_claim(top - depth, depth + CT_PAGE, CT_STACK_DATA);
}

void ct_claim_loaded(int descriptor, const CtElf *elf, const CtLoaded *loaded)
{
    for (const Elf64_Phdr *at = elf->segments; at < elf->segments + elf->header.e_phnum; at++)
        if (at->p_type == PT_LOAD && at->p_flags & PF_X)
            ct_claim_mapping(loaded->bias + CT_PAGE_START(at->p_vaddr), at->p_vaddr % CT_PAGE + at->p_memsz,
                             0, descriptor, CT_PAGE_START(at->p_offset));
}
