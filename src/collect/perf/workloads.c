/* Where an exact count is expected, the loop is in assembly, so that no compiler can change it. A turn of
 * each is eight times one instruction, a subtraction and a branch. */
#include "collect/perf/workloads.h"

#include <sys/mman.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    TURNS = 10000,
    LINE = 64,
    PAGE = 4096,
    PAGES = 8192, /* more than any TLB holds */
    MEMORY_SIZE = PAGES * PAGE,
    LINES = MEMORY_SIZE / LINE,
};

typedef enum {
    ANY_CPU,
    AVX,
    AVX512,
    AVX512_HALF,
} Extension;

typedef void Loop(volatile uint8_t *memory);

/* Assembly cannot be put in parentheses. NOLINTBEGIN(bugprone-macro-parentheses) */
#ifdef __x86_64__

#define LOOP(name, before, instruction, after)                                                               \
    static void name(volatile uint8_t *memory)                                                               \
    {                                                                                                        \
        uint64_t turns = TURNS;                                                                              \
        __asm__ volatile(before "\n1:\n.rept 8\n" instruction "\n.endr\nsub $1, %0\njnz 1b\n" after          \
                         : "+r"(turns)                                                                       \
                         : "r"(memory)                                                                       \
                         : "rax", "xmm0", "cc", "memory");                                                   \
    }
#define SSE_LOOP(name, mnemonic) LOOP(name, "xorps %%xmm0, %%xmm0", mnemonic " %%xmm0, %%xmm0", "")
#define AVX_LOOP(name, instruction) LOOP(name, "vxorps %%xmm0, %%xmm0, %%xmm0", instruction, "vzeroupper")

LOOP(add_integers, "", "add %0, %%rax", "")
LOOP(load_words, "", "mov (%1), %%rax", "")
LOOP(store_words, "", "mov %0, (%1)", "")
SSE_LOOP(add_scalar_doubles, "addsd")
SSE_LOOP(add_scalar_floats, "addss")
SSE_LOOP(add_doubles_128, "addpd")
SSE_LOOP(add_floats_128, "addps")
AVX_LOOP(add_doubles_256, "vaddpd %%ymm0, %%ymm0, %%ymm0")
AVX_LOOP(add_floats_256, "vaddps %%ymm0, %%ymm0, %%ymm0")
AVX_LOOP(add_doubles_512, "vaddpd %%zmm0, %%zmm0, %%zmm0")
AVX_LOOP(add_floats_512, "vaddps %%zmm0, %%zmm0, %%zmm0")
/* vaddsh and vaddph, which assemblers before 2022 do not know. */
AVX_LOOP(add_scalar_halves, ".byte 0x62, 0xf5, 0x7e, 0x08, 0x58, 0xc0")
AVX_LOOP(add_halves_128, ".byte 0x62, 0xf5, 0x7c, 0x08, 0x58, 0xc0")
AVX_LOOP(add_halves_256, ".byte 0x62, 0xf5, 0x7c, 0x28, 0x58, 0xc0")
AVX_LOOP(add_halves_512, ".byte 0x62, 0xf5, 0x7c, 0x48, 0x58, 0xc0")

static void flush_line(volatile uint8_t *line)
{
    __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
}

static bool has_extension(Extension extension)
{
    const unsigned features_leaf = 7, half_precision = 1U << 23;
    unsigned eax, ebx, ecx, edx;
    if (extension == AVX512_HALF)
        return has_extension(AVX512) && __get_cpuid_count(features_leaf, 0, &eax, &ebx, &ecx, &edx) &&
               (edx & half_precision);
    return extension == ANY_CPU ||
           (extension == AVX ? __builtin_cpu_supports("avx") : __builtin_cpu_supports("avx512f"));
}

#else

#define LOOP(name, instruction)                                                                              \
    static void name(volatile uint8_t *memory)                                                               \
    {                                                                                                        \
        uint64_t turns = TURNS;                                                                              \
        __asm__ volatile("movi v0.2d, #0\n1:\n.rept 8\n" instruction "\n.endr\nsubs %0, %0, #1\nb.ne 1b"     \
                         : "+r"(turns)                                                                       \
                         : "r"(memory)                                                                       \
                         : "x9", "v0", "cc", "memory");                                                      \
    }

LOOP(add_integers, "add x9, x9, %0")
LOOP(load_words, "ldr x9, [%1]")
LOOP(store_words, "str %0, [%1]")
LOOP(add_scalar_doubles, "fadd d0, d0, d0")
LOOP(add_doubles_128, "fadd v0.2d, v0.2d, v0.2d")

static void flush_line(volatile uint8_t *line)
{
    __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
}

static bool has_extension(Extension extension)
{
    return extension == ANY_CPU;
}

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* The sequence goes on from run to run, or a predictor would learn it. */
static void branch_at_random(volatile uint8_t *memory)
{
    static uint64_t state = 1;
    uint64_t random = state;
    for (unsigned turn = 0; turn < TURNS; turn++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        if ((int64_t)random < 0)
            *memory = 0;
    }
    state = random;
}

/* One line of each page, in an order that no prefetcher follows. */
static size_t scattered(size_t turn)
{
    size_t page = turn * (turn + 1) / 2 % PAGES;
    return page * PAGE + page * 29 % (PAGE / LINE) * LINE;
}

/* The memory holds zeros, and adding them makes each load wait for the one before. */
static void miss_caches(volatile uint8_t *memory)
{
    for (size_t turn = 0, loaded = 0; turn < PAGES; turn++)
        loaded = memory[scattered(turn) + loaded];
}

static void flush_scattered(volatile uint8_t *memory)
{
    for (size_t turn = 0; turn < PAGES; turn++)
        flush_line(memory + scattered(turn));
}

static void read_lines(volatile uint8_t *memory)
{
    for (size_t line = 0; line < LINES; line++)
        (void)memory[line * LINE];
}

static void flush_lines(volatile uint8_t *memory)
{
    for (size_t line = 0; line < LINES; line++)
        flush_line(memory + line * LINE);
}

static void write_lines(volatile uint8_t *memory)
{
    for (size_t line = 0; line < LINES; line++)
        memory[line * LINE] = 1;
    flush_lines(memory);
}

/* Something for every part of the core, and every kind of stall. */
static void run_mixed(volatile uint8_t *memory)
{
    miss_caches(memory);
    flush_scattered(memory);
    for (size_t turn = 0; turn < PAGES; turn++)
        memory[scattered(turn)] = 0;
    add_integers(memory);
    add_doubles_128(memory);
    load_words(memory);
    store_words(memory + LINE);
    branch_at_random(memory);
}

typedef struct {
    const char *name;
    Loop *run;
    uint64_t turns;
    Extension extension;
    Loop *prepare; /* NULL for those that keep to one page */
} Kind;

static const Kind kinds[] = {
    {"integers", add_integers, TURNS},
    {"loads", load_words, TURNS},
    {"stores", store_words, TURNS},
    {"random-branches", branch_at_random, TURNS},
    {"cache-misses", miss_caches, PAGES, .prepare = flush_scattered},
    {"memory-reads", read_lines, LINES, .prepare = flush_lines},
    {"memory-writes", write_lines, LINES, .prepare = flush_lines},
    {"mixed", run_mixed, TURNS, .prepare = flush_scattered},
    {"scalar-doubles", add_scalar_doubles, TURNS},
    {"doubles-128", add_doubles_128, TURNS},
#ifdef __x86_64__
    {"scalar-floats", add_scalar_floats, TURNS},
    {"floats-128", add_floats_128, TURNS},
    {"doubles-256", add_doubles_256, TURNS, AVX},
    {"floats-256", add_floats_256, TURNS, AVX},
    {"doubles-512", add_doubles_512, TURNS, AVX512},
    {"floats-512", add_floats_512, TURNS, AVX512},
    {"scalar-halves", add_scalar_halves, TURNS, AVX512_HALF},
    {"halves-128", add_halves_128, TURNS, AVX512_HALF},
    {"halves-256", add_halves_256, TURNS, AVX512_HALF},
    {"halves-512", add_halves_512, TURNS, AVX512_HALF},
#endif
};

struct CtWorkload {
    const Kind *kind;
    uint8_t *memory;
    size_t size;
};

static CtWorkload *workload_of(const Kind *kind)
{
    size_t size = kind->prepare ? MEMORY_SIZE : PAGE;
    uint8_t *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t offset = 0; offset < size; offset += PAGE)
        memory[offset] = 0; /* or every page would be the kernel's one page of zeros */
    return g_memdup2(&(CtWorkload){kind, memory, size}, sizeof(CtWorkload));
}

CtWorkload *ct_workload_new(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].name, name) && has_extension(kinds[i].extension))
            return workload_of(&kinds[i]);
    return NULL;
}

void ct_workload_free(CtWorkload *workload)
{
    munmap(workload->memory, workload->size);
    g_free(workload);
}

uint64_t ct_workload_turns(const CtWorkload *workload)
{
    return workload->kind->turns;
}

void ct_workload_prepare(const CtWorkload *workload)
{
    if (workload->kind->prepare)
        workload->kind->prepare(workload->memory);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void ct_workload_run(const CtWorkload *workload)
{
    workload->kind->run(workload->memory);
}
