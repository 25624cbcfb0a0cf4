/* Capstone spells Armv8.0, and data/aarch64.txt what compilers emit from later extensions. */
#include <capstone.h>
#include <inttypes.h>
#include <string.h>

#include "base/lazy.h"
#include "isa/aarch64.h"

#define FUNCTIONS(X) X(cs_open) X(cs_disasm) X(cs_free)

/* Set once, by `load`. A handle serves one thread at a time. */
static struct {
    FUNCTIONS(CT_LAZY_MEMBER)
    csh handle;
    GError *error;
    GMutex lock;
} api;

static void *load(void *unused G_GNUC_UNUSED)
{
    static const CtLazySymbol symbols[] = {FUNCTIONS(CT_LAZY_SYMBOL){0}};
    if (ct_lazy_load("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), "libcapstone" G_STRINGIFY(CS_API_MAJOR),
                     symbols, &api.error))
        api.cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &api.handle);
    return NULL;
}

const char *ct_aarch64_text_problem(void)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, load, NULL);
    return api.error ? api.error->message : NULL;
}

char *ct_aarch64_spell(uint32_t word, uint64_t address, const char **extension)
{
    char *text = ct_aarch64_spell_by_pattern(word, extension);
    if (text || ct_aarch64_text_problem())
        return text;
    uint32_t bytes = GUINT32_TO_LE(word);
    cs_insn *spelled;
    g_mutex_lock(&api.lock);
    if (api.cs_disasm(api.handle, (const uint8_t *)&bytes, sizeof bytes, address, 1, &spelled) == 1) {
        text = g_strchomp(g_strconcat(spelled->mnemonic, " ", spelled->op_str, NULL));
        api.cs_free(spelled, 1);
    }
    g_mutex_unlock(&api.lock);
    return text;
}

char *ct_aarch64_text(const uint8_t *code, size_t size, uint64_t address, const char *name)
{
    uint32_t word;
    CtInstruction instruction;
    if (!ct_aarch64_word(code, size, &word) || !ct_aarch64_decode(code, sizeof word, address, &instruction))
        return NULL;
    const char *extension;
    g_autofree char *spelled =
        ct_aarch64_spell(word, address, &extension) ?: g_strdup_printf(CT_UNKNOWN_WORD " 0x%08x", word);
    char *operands = strchr(spelled, ' ');
    if (!operands)
        return g_steal_pointer(&spelled);
    *operands++ = '\0';

    /* An address is always the last operand. */
    g_autofree char *place = NULL;
    char *last = strrchr(operands, '#');
    if (last && instruction.operand_kind != CT_OPERAND_NONE) {
        *last = '\0';
        place = name ? g_strdup(name) : g_strdup_printf("0x%" PRIx64, instruction.operand);
    }
    return g_strdup_printf("%-*s %s%s", CT_MNEMONIC_WIDTH, spelled, operands, place ?: "");
}
