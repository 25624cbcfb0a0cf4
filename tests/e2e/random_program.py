"""A seeded generator of instruction sequences and control flow, for tests/programs/exact/random_driver.c.

r14 counts loops and r15 holds addresses, so nothing else depends on where the program was loaded."""
import random

REGISTERS = ["rax", "rcx", "rdx", "rbx", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13"]
SAVED = ["rbx", "rbp", "r12", "r13", "r14", "r15"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FUNCTIONS = 6
PLAIN = [
    "{alu} {r}, {s}", "{alu} {r}, {m}", "{alu} {m}, {r}", "{alu} {m}, {n}", "{unary} {r}", "{unary} {m}",
    "mov {r}, {s}", "mov {r}, {m}", "mov {m}, {r}", "xchg {r}, {s}", "lea {r}, [{s} + {r} * 4 + {n}]",
    "{shift} {r}, cl", "{shift} {r}, 1", "mov ecx, 0; shl {r}, cl", "bswap {r}", "cmov{c} {r}, {s}", "set{c} al",
    "lahf", "sahf", "cmc", "stc", "pushfq; pop {r}", "push {m}; pop {r}", "imul {r}, {s}", "bt {r}, 5",
    "mov [rsp - 24], {r}; mov {s}, [rsp - 24]", "movq xmm1, {r}; paddq xmm0, xmm1; movq {s}, xmm0",
    "ucomisd xmm0, {m}", "lock xadd {m}, {r}",
    "lea rsi, [rip + memory + 200]; lea rdi, [rip + memory + 300]; movzx ecx, cl; {string}; mov esi, 1; mov edi, 2",
]
RETURN_CHANGES = ["mov [rsp], r15", "lea rsp, [rsp + 8]; push r15", "push rax; mov [rsp + 8], r15; pop rax"]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = 0

    def plain(self):
        pick = self.random.choice
        return pick(PLAIN).format(
            r=pick(REGISTERS), s=pick(REGISTERS), c=pick(CONDITIONS), n=self.random.randint(-999, 999),
            m=f"qword ptr [rip + memory + {8 * self.random.randrange(64)}]",
            alu=pick("add adc sub sbb and or xor cmp".split()), unary=pick("inc dec neg not".split()),
            shift=pick("shl shr sar rol rcl rcr".split()), string=pick(["rep movsb", "rep stosb", "repne cmpsb"]))

    def statement(self, function, depth):
        if depth == 3 or self.random.random() < 0.6:
            return self.plain()
        self.labels += 4
        a, b, c, d = (f".L{self.labels + i}" for i in range(4))
        one, other = (self.sequence(function, depth + 1) for _ in range(2))
        condition = self.random.choice(CONDITIONS)
        callee, rare = (f"generated{self.random.randint(function + 1, FUNCTIONS)}" for _ in range(2))
        leaf = "; ".join(self.plain() for _ in range(self.random.randint(0, 3)))
        return self.random.choice([
            f"j{condition} {a}\n{one}\n{a}:",
            f"j{condition} {a}\n{one}\njmp {b}\n{a}:\n{other}\n{b}:",
            f"lea r15, [rip + {a}]; j{condition} {b}; jmp r15\n{b}:\n{one}\n{a}:",
            f"push r14; mov r14d, {self.random.randint(1, 6)}\n{a}:\n{one}\ndec r14; jnz {a}; pop r14",
            f"movzx ecx, cl; jrcxz {b}; {a}: adc rax, rdx; {self.random.choice(['loop', 'loopne'])} {a}; {b}:",
            f"call {callee}",
            f"lea r15, [rip + {callee}]; call r15",
            f"lea r15, [rip + {a}]; push r15; ret\n{a}:",
            f"push rax; call {a}; jmp {b}\n{a}:\n{one}\nret 8\n{b}:",
            # Loops of one block, with a fixed and a varying number of trips.
            f"push r14; mov r14d, {self.random.randint(1, 20)}\n{a}: {leaf}; sub r14, 1; jnz {a}; pop r14",
            f"push r14; movzx r14d, al\n{a}: {leaf}; sub r14, 9; jns {a}; pop r14",
            # Branches that nearly always go to one place.
            f"lea r15, [rip + {callee}]; test al, 31; jnz {a}; lea r15, [rip + {rare}]\n{a}: call r15",
            f"lea r15, [rip + {b}]; test al, 31; jnz {a}; lea r15, [rip + {c}]\n{a}: {leaf}; jmp r15\n{c}: {one}\n{b}:",
            # Leaves, with a frame and without, and some that may return to another place.
            f"call {a}; jmp {b}\n{a}: {leaf}; ret\n{b}:",
            f"call {a}; jmp {b}\n{a}: push rbx; lea rsp, [rsp - 24]; mov [rsp + 16], rax; {leaf}\n"
            f"lea rsp, [rsp + 24]; pop rbx; ret\n{b}:",
            *(f"lea r15, [rip + {c}]; call {a}\n{one}\njmp {c}\n{a}: j{condition} {d}; {change}\n{d}: ret\n{c}:"
              for change in RETURN_CHANGES),
            # A load that now and then faults, and that the handler skips.
            f"lea r15, [rip + memory]; test al, 15; jnz {a}; mov r15d, 0\n{a}: inc rbx; mov r15, [r15]; inc rdx",
        ])

    def sequence(self, function, depth):
        return "\n".join(self.statement(function, depth) for _ in range(self.random.randint(0, 4) + 12 * (not depth)))


def generate(seed):
    generator = Generator(seed)
    return "\n".join([
        ".intel_syntax noprefix; .globl generated; .type generated, @function; generated:",
        *(f"push {name}" for name in SAVED),
        *(f"mov {name}, [rip + memory + {8 * i}]" for i, name in enumerate(REGISTERS)),
        "pxor xmm0, xmm0; cmp rax, rbx; call generated0",
        *(f"mov [rip + memory + {8 * i}], {name}" for i, name in enumerate(REGISTERS)),
        "pushfq; pop qword ptr [rip + memory + 120]",
        *(f"pop {name}" for name in reversed(SAVED)),
        "ret; .size generated, . - generated",
        *(f".type generated{function}, @function; generated{function}:\n"
          f"{generator.sequence(function, 0) if function < FUNCTIONS else ''}\n"
          f"ret; .size generated{function}, . - generated{function}" for function in range(FUNCTIONS + 1)),
        '.section .note.GNU-stack, "", @progbits\n',
    ])
