/* True counts for a thread that measures itself: instructions and branches by single-stepping it. */
#pragma once

#include <signal.h>
#include <ucontext.h>

#include "events.h"

enum {
    TRAP_FLAG = 0x100,
    BRANCHES = 0xc4,
};

static Event *volatile stepped;

static bool is_branch(const uint8_t *code)
{
    return within(code[0], 0x70, 0x7f) || (code[0] == 0x0f && within(code[1], 0x80, 0x8f)) ||
           code[0] == 0xc3 || code[0] == 0xe8 || code[0] == 0xe9 || code[0] == 0xeb;
}

static void count_step(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (stepped)
        stepped->known_count +=
            stepped->code == INSTRUCTIONS || is_branch((const uint8_t *)registers[REG_RIP]);
    registers[REG_EFL] = stepped ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

/* It goes on until `stepped` is cleared. */
static void start_stepping(Event *event)
{
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = count_step, .sa_flags = SA_SIGINFO}, NULL);
    stepped = event;
    __asm__ volatile("int3");
}
