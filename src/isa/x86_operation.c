/* What an x86-64 instruction does, and to which floating-point type. Both are read from the mnemonic, since
 * Zydis files most vector instructions under their extension. */
#include <glib.h>
#include <string.h>

#include "isa/x86.h"

typedef struct {
    CtOperation operation;
    const char *patterns;
} Rule;

/* The first rule with a pattern that fits decides. A leading v is taken off the mnemonic. */
static const Rule rules[] = {
    {CT_OPERATION_OTHER,
     "aes* sha1* sha256* gf2p8* pclmul* crc32 *mxcsr fldcw fldenv fnst* fst?w zero* mpsadbw"},
    {CT_OPERATION_DIVIDE, "div* idiv sqrt* fdiv* fidiv* fsqrt fprem*"},
    {CT_OPERATION_MOVE, "cmpxchg* xchg fxch"},
    {CT_OPERATION_COMPARE, "cmp* pcmp* *comi* fcom* fucom* ficom* ftst fxam *test* set* scas* bt fpclass*"},
    {CT_OPERATION_CONVERT,
     "*cvt* round* rndscale* frndint fild fist* cbw cwd cwde cdq cdqe cqo pack* pmov?x* "
     "pmov?? pmovs?? pmovus??"},
    {CT_OPERATION_SHUFFLE,
     "*shuf* *unpck* *perm* *blend* *align* *insert* *extract* pinsr* pextr* *broadcast* "
     "mov*dup movhlps movlhps *compress* *expand* ps?ldq *movmsk* bswap"},
    {CT_OPERATION_MOVE,
     "*mov* push* pop popf* lods* stos* lddqu *gather* *scatter* fld* fst fstp leave xlat"},
    {CT_OPERATION_LOGIC,
     "and* or* xor* not pand* por* pxor* ptern* kand* kor* kx*or* knot* kshift* sh? sh?d sh?x "
     "sar* ro? rorx rc? psl* psr* psh?d* pro?* bt? bs? bls* bextr bzhi pdep pext *cnt* fabs fchs"},
    {CT_OPERATION_ARITHMETIC,
     "*add* *sub* *mul* adc* adox sbb inc dec neg lea min* max* pmin* pmax* pabs* pavg* "
     "psad* psign* dp* pdp* tdp* rcp* rsqrt* range* reduce* scalef* getexp* getmant* exp2* "
     "fsin* fcos fp*tan f2xm1 fyl2x* fscale"},
};

static CtOperation operation_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_auto(GStrv) patterns = g_strsplit(rules[i].patterns, " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, name))
                return rules[i].operation;
    }
    return CT_OPERATION_OTHER;
}

/* Of a text that starts as "pd" or "ss" do. */
static CtFloatType precision_named(const char *type)
{
    if (g_str_has_prefix(type, "bf16") || g_str_has_prefix(type, "nebf16"))
        return CT_FLOAT_BFLOAT16;
    if (type[0] != 'p' && type[0] != 's')
        return CT_FLOAT_NONE;
    return type[1] == 'd'   ? CT_FLOAT_DOUBLE
           : type[1] == 's' ? CT_FLOAT_SINGLE
           : type[1] == 'h' ? CT_FLOAT_HALF
                            : CT_FLOAT_NONE;
}

static CtFloatType precision_of(const char *name, CtOperation operation)
{
    if (strstr(name, "dpbf16"))
        return CT_FLOAT_BFLOAT16;
    const char *to = strrchr(name, '2');
    if (operation == CT_OPERATION_CONVERT && to)
        return precision_named(to + 1) ?: precision_named(to - strlen("pd"));
    /* In pminsd and its kin, "sd" is a signed doubleword. */
    return name[0] == 'p' ? CT_FLOAT_NONE : precision_named(name + strlen(name) - strlen("pd"));
}

typedef struct {
    CtOperation operation : 8;
    CtFloatType precision : 8;
    bool is_known;
} __attribute__((aligned(4))) Meaning;

static Meaning meaning_of(ZydisMnemonic mnemonic)
{
    static _Atomic Meaning meanings[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    Meaning meaning = meanings[mnemonic];
    if (meaning.is_known)
        return meaning;
    const char *name = ZydisMnemonicGetString(mnemonic);
    name += name[0] == 'v';
    CtOperation operation = operation_named(name);
    meaning = (Meaning){operation, precision_of(name, operation), true};
    meanings[mnemonic] = meaning;
    return meaning;
}

/* vbroadcastsd and movddup from memory are how a vector loop loads one number. */
static bool only_loads(const CtX86Instruction *x86)
{
    const char *name = ZydisMnemonicGetString(x86->decoded.mnemonic);
    return x86->operands[x86->decoded.operand_count_visible - 1].type == ZYDIS_OPERAND_TYPE_MEMORY &&
           (strstr(name, "broadcast") || strstr(name, "movddup"));
}

void ct_x86_find_operation(const CtX86Instruction *x86, bool is_x87, CtWork *work)
{
    Meaning meaning = meaning_of(x86->decoded.mnemonic);
    work->operation = work->branch ? CT_OPERATION_BRANCH : meaning.operation;
    if (work->operation == CT_OPERATION_SHUFFLE && only_loads(x86))
        work->operation = CT_OPERATION_MOVE;
    bool has_type = work->class != CT_CLASS_INTEGER && ct_operation_reads_numbers(work->operation);
    if (has_type)
        work->precision = is_x87 ? CT_FLOAT_EXTENDED : meaning.precision;
}
