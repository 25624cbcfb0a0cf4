/* A thread's context, which gs points at, and the gates between translated code and the runtime (gates.S).
 *
 * The runtime runs on a stack of its own with every signal blocked. So a signal can only find a thread in
 * translated code or at one of the labels below, and at each of those the program's state can be worked out.
 */
#pragma once

#define CT_CONTEXT_REGISTERS 0
#define CT_CONTEXT_FLAGS 128
#define CT_CONTEXT_PC 136
#define CT_CONTEXT_RESUME 144
#define CT_CONTEXT_MASK 152
#define CT_CONTEXT_SELF 160
#define CT_CONTEXT_EXIT 168
#define CT_CONTEXT_HEADER 4096 /* the thread's slot is mapped from here */
#define CT_CONTEXT_COUNTERS 8192

/* Why translated code was left. Higher numbers are links. */
#define CT_EXIT_DETOUR 0 /* to go on at `pc` */
#define CT_EXIT_MISS 1   /* an indirect branch did not find `pc` */
#define CT_EXIT_FIRST_LINK 2

#ifndef __ASSEMBLER__

#include "exact/protocol.h"
#include "exact/runtime/base/memory.h"

/* As instructions number them. */
typedef enum {
    CT_RAX,
    CT_RCX,
    CT_RDX,
    CT_RBX,
    CT_RSP,
    CT_RBP,
    CT_RSI,
    CT_RDI,
    CT_R8,
    CT_R9,
    CT_R10,
    CT_R11,
    CT_REGISTER_COUNT = 16,
} CtRegister;

/* A set of spilled registers has a bit for each of the first eight, with r11 in the place of rsp. */
#define CT_SPILL(number) (1U << ((number) == CT_R11 ? CT_RSP : (number)))
/* An indirect branch takes these two, which seldom hold what the program is waiting for. */
#define CT_SPILL_LOOKUP (CT_SPILL(CT_R11) | CT_SPILL(CT_RCX))

static inline CtRegister ct_first_spilled(unsigned set)
{
    CtRegister number = __builtin_ctz(set);
    return number == CT_RSP ? CT_R11 : number;
}

typedef struct {
    uint64_t registers[CT_REGISTER_COUNT];
    uint64_t flags;
    uint64_t pc;
} CtMachine;

/* As the kernel takes it. */
typedef struct {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
} CtAction;

enum {
    CT_SIGNAL_LIMIT = 65,
    CT_RUNTIME_STACK_SIZE = 64 << 10,
    /* Fragments mark each group of counters that they raise, so that closing an interval need not read all.
     */
    CT_COUNTER_GROUP = 16,
    CT_MARKS_SIZE = CT_COUNTER_LIMIT / CT_COUNTER_GROUP,
    CT_CONTEXT_MARKS =
        -(CT_RUNTIME_STACK_SIZE + CT_MARKS_SIZE), /* under the stack, which is under the context */
    CT_BUDGET_LIMIT = (1 << 24) - 1,              /* its top byte is then 0 until it runs out */
};

/* What threads share, but a child made by vfork does not. */
typedef struct {
    CtAction actions[CT_SIGNAL_LIMIT]; /* as the program set them; a handler of 0 means "ask the kernel" */
    CtObstacle exec_obstacle;          /* why the programs that it executes must run natively */
} CtProcessState;

/* A call through a PLT stub for which the loader is finding the function. */
typedef struct {
    uint32_t site;
    uint64_t slot; /* in the GOT */
} CtLazyBinding;

enum {
    CT_DEEPEST_INLINING = 5,
};

/* In instructions. */
typedef struct {
    uint32_t top;    /* of the shadow stack: its low 16 bits are the next entry */
    int32_t charged; /* the budget, when its charges were last added to `age` */
    int64_t age;
    int64_t sampled_at;
    int64_t due_at;
    uint32_t dither;
    uint64_t inlined[CT_DEEPEST_INLINING]; /* the stack pointer after each inlined call that is under way */
} CtPathSampling;

enum {
    CT_SHADOW_ENTRIES = 1 << 16,
    CT_CONTEXT_LOG = CT_CONTEXT_COUNTERS + CT_COUNTER_LIMIT * sizeof(int64_t) + 2 * (size_t)CT_LARGEST_EXTENT,
    CT_CONTEXT_SHADOW = CT_CONTEXT_LOG + CT_LOG_SIZE + CT_LARGEST_EXTENT,
};

/* The calls that have not returned, in a ring. It is mapped only if paths are sampled. */
typedef struct {
    uint64_t stack_pointers[CT_SHADOW_ENTRIES]; /* after each call; 0 under the outermost */
    uint32_t blocks[CT_SHADOW_ENTRIES];
} CtShadowStack;

enum {
    CT_CONTEXT_SIMULATION = CT_CONTEXT_SHADOW + sizeof(CtShadowStack), /* mapped only if there is one */
    CT_SIMULATION_SIZE = 2368 << 10,
    CT_CONTEXT_AT_CUT = CT_CONTEXT_SIMULATION + CT_SIMULATION_SIZE,
};

/* See trace.h. The first two are positions in the trace. */
typedef struct {
    uint32_t end;
    uint32_t loop; /* the record that `progress` belongs to */
    uint64_t progress;
} CtTraceState;

/* See watches.h. */
typedef struct {
    uint64_t address; /* of the last watch that was passed */
    uint32_t resume;
    uint64_t repeated; /* the one that will be passed again in the same call, or 0 */
    uint64_t repeated_stack;
} CtWatchPassing;

/* See markers.h. */
typedef struct {
    CtArena at_cut;        /* the counters, as they were at the open interval's last cut */
    uint32_t cut_counters; /* how many there were, or 0 if it has none */
    bool is_paused;
    const CtWatchedFunction *function; /* the last that began or ended a region */
    uint64_t stack;
    char name[CT_MARKER_NAME_LIMIT + 1];
} CtThreadMarkers;

typedef struct CtContext {
    CtMachine machine; /* the program's, while in the runtime; translated code spills registers here too */
    uint64_t resume;   /* where ct_gate_leave goes */
    uint64_t mask;     /* the program's signal mask, while in the runtime */
    struct CtContext *self;
    uint32_t exit;
    uint32_t in_use;
    uint64_t gs_base;      /* the program's */
    uint64_t repeat_count; /* rcx before the current `rep` instruction */
    uint64_t idle_lanes;   /* of the mask that was counted last */
    int32_t budget;        /* what translated code may still charge before it must close the interval */
    uint32_t dither;
    uint64_t reserve; /* of the interval's budget, beyond CT_BUDGET_LIMIT */
    uint64_t granted;
    uint32_t site;        /* the indirect branch whose look-up is under way and has not been counted, or 0 */
    uint64_t site_target; /* where that went, if a signal cut it short */
    CtLazyBinding binding;
    CtPathSampling paths;
    CtTraceState trace;
    CtWatchPassing watch;
    CtThreadMarkers markers;
    uint32_t is_log_locked;
    uint32_t slot;    /* its number */
    size_t slot_size; /* what is mapped of its header and counters; 0 once it has been released */
    size_t log_size;
    uint64_t clone_flags;
    struct CtContext *next;
    void *exec_vectors; /* left mapped by a vfork child's execve, for its parent to free */
    size_t exec_vectors_size;
    CtProcessState *process;
    CtProcessState own_process;
} CtContext;

_Static_assert(offsetof(CtContext, machine.flags) == CT_CONTEXT_FLAGS, "gates.S");
_Static_assert(offsetof(CtContext, machine.pc) == CT_CONTEXT_PC, "gates.S");
_Static_assert(offsetof(CtContext, resume) == CT_CONTEXT_RESUME, "gates.S");
_Static_assert(offsetof(CtContext, mask) == CT_CONTEXT_MASK, "gates.S");
_Static_assert(offsetof(CtContext, self) == CT_CONTEXT_SELF, "gates.S");
_Static_assert(offsetof(CtContext, exit) == CT_CONTEXT_EXIT, "gates.S");
_Static_assert(sizeof(CtContext) <= CT_CONTEXT_HEADER, "the context must fit before the slot");

static inline CtContext *ct_context_current(void)
{
    CtContext *context;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(context) : "i"(CT_CONTEXT_SELF));
    return context;
}

static inline CtThreadHeader *ct_context_header(CtContext *context)
{
    return (CtThreadHeader *)((char *)context + CT_CONTEXT_HEADER);
}

static inline int64_t *ct_context_counters(CtContext *context)
{
    return (int64_t *)((char *)context + CT_CONTEXT_COUNTERS);
}

static inline uint8_t *ct_context_marks(CtContext *context)
{
    return (uint8_t *)context + CT_CONTEXT_MARKS;
}

static inline void ct_context_add_count(CtContext *context, uint32_t counter, int64_t count)
{
    ct_context_marks(context)[counter / CT_COUNTER_GROUP] = true;
    ct_context_counters(context)[counter] += count;
}

static inline uint8_t *ct_context_log(CtContext *context)
{
    return (uint8_t *)context + CT_CONTEXT_LOG;
}

static inline CtShadowStack *ct_context_shadow(CtContext *context)
{
    return (CtShadowStack *)((char *)context + CT_CONTEXT_SHADOW);
}

static inline void *ct_context_simulation(CtContext *context)
{
    return (char *)context + CT_CONTEXT_SIMULATION;
}

static inline void ct_context_push_call(CtContext *context, uint64_t stack_pointer, uint32_t block)
{
    uint16_t entry = context->paths.top++;
    ct_context_shadow(context)->stack_pointers[entry] = stack_pointer;
    ct_context_shadow(context)->blocks[entry] = block;
}

/* Labels, in the order of their addresses. gates.S says what holds at each. */
extern const char ct_gate_miss[], ct_gate_detour[], ct_gate_enter[], ct_gate_enter_spilled[],
    ct_gate_enter_blocking[], ct_gate_entered[], ct_gate_leaving[], ct_gate_left[], ct_gate_signal[],
    ct_gate_signal_blocked[], ct_syscall_made[];

/* Loads the program's state and mask from the calling thread's context, and goes to its `resume`. */
_Noreturn void ct_gate_leave(void);

/* Calls ct_dispatch on an empty runtime stack. */
_Noreturn void ct_gate_dispatch(void);

/* Loads `machine` and goes on there, for good. */
_Noreturn void ct_gate_native(const CtMachine *machine);

/* Makes a system call that the program asked for. */
long ct_gate_syscall(long number, const uint64_t arguments[6]);

/* Makes the rt_sigreturn call with this stack pointer. */
_Noreturn void ct_gate_sigreturn(uint64_t stack);

/* Clears `*in_use` and ends the thread, without touching its stack in between. */
_Noreturn void ct_gate_exit(uint32_t *in_use, long status);

/* Makes the cloning call that `child`'s registers describe. The child calls ct_thread_begin on its own
 * runtime stack, with the stack pointer that the call gave it, if any, in its context. */
long ct_gate_clone(CtContext *child);

/* Clones a child that makes one prctl call and exits with its result, without using a stack. */
long ct_gate_prctl_in_child(uint64_t clone_flags, const uint64_t arguments[6]);

/* The gates call these. */
_Noreturn void ct_start(uint64_t *stack);
_Noreturn void ct_dispatch(CtContext *context);
_Noreturn void ct_thread_begin(CtContext *context);
_Noreturn void ct_signal_arrived(void *frame, uint64_t mask);

#endif
