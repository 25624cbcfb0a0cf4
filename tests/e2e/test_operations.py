"""The keys operation, precision and mix, by what the processor's manual says that each instruction does."""
import platform
import subprocess
from pathlib import Path

import pytest

from harness import run, view
from synthetic import EXACT, Result

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

CASES = [[part.strip() for part in line.split("|")] for line in """
addsd xmm0, [rax]                  | arithmetic double arithmetic-scalar
vfmadd231ps ymm0, ymm1, ymm2       | arithmetic single arithmetic-256
vmaxpd zmm0, zmm1, zmm2            | arithmetic double arithmetic-512
vaddph xmm0, xmm1, xmm2            | arithmetic half arithmetic-128
vdpbf16ps zmm0, zmm1, zmm2         | arithmetic bfloat16 arithmetic-512
fmulp st(1), st                    | arithmetic extended arithmetic-scalar
pminsd xmm0, xmm1                  | arithmetic None other-simd
imul rax, rbx                      | arithmetic None integer
lea rax, [rbx+8]                   | arithmetic None integer
sqrtss xmm0, xmm1                  | divide single arithmetic-scalar
vdivpd ymm0, ymm1, ymm2            | divide double arithmetic-256
idiv rcx                           | divide None integer
movapd xmm0, xmm1                  | move None shuffle
movups [rax], xmm0                 | move None move-128
movsd xmm0, [rax]                  | move None move-scalar
movhpd xmm0, [rax]                 | move None move-scalar
vbroadcastsd ymm0, [rax]           | move None move-scalar
vgatherdpd ymm0, [rax+xmm1*8], ymm2 | move None move-256
vmovupd zmm0, [rax]                | move None move-512
movzx eax, byte ptr [rbx]          | move None integer
cmovne rax, rbx                    | move None integer
push rax                           | move None integer
unpckhpd xmm0, xmm0                | shuffle None shuffle
vbroadcastsd ymm0, xmm1            | shuffle None shuffle
vextractf128 xmm0, ymm1, 1         | shuffle None shuffle
andpd xmm0, [rax]                  | logic None other-simd
pxor xmm0, xmm0                    | logic None other-simd
shl rax, 3                         | logic None integer
popcnt rax, rbx                    | logic None integer
ucomisd xmm0, xmm1                 | compare double other-simd
vcmpltps ymm0, ymm1, ymm2          | compare single other-simd
test eax, eax                      | compare None integer
cvtsd2ss xmm0, xmm1                | convert single other-simd
cvttsd2si eax, xmm0                | convert double other-simd
cvtdq2pd xmm0, xmm1                | convert double other-simd
cdqe                               | convert None integer
nop                                | other None integer
vzeroupper                         | other None other
ret                                | branch None branch
""".strip().splitlines()]


def count_each_once(instructions):
    subprocess.run(["as", "-o", "code.o"], input="\n".join([".intel_syntax noprefix", *instructions, ""]), text=True,
                   check=True)
    subprocess.run(["objcopy", "-O", "binary", "-j", ".text", "code.o", "code.bin"], check=True)
    result = Result()
    start = result.at(result.function("all", Path("code.bin").read_bytes()))
    result.measure(result.event("instructions", method=EXACT), location=start, extent=len(instructions), value=1)
    result.save()


def test_each_instruction_has_its_operation_precision_and_part_of_the_mix():
    count_each_once([text for text, _ in CASES])
    rows = view("report", "--by", "address,operation,precision,mix", "--sort", "address")["rows"]
    assert [[text, "{operation} {precision} {mix}".format(**row)] for (text, _), row in zip(CASES, rows)] == CASES
    total, = view("report", "--by", "result")["rows"]
    parts = [meaning.split()[2] for _, meaning in CASES]
    assert {part: total[part] for part in parts} == {part: parts.count(part) for part in parts}


def test_the_mix_of_scalar_code_shows_no_vectors():
    count_each_once(["movsd xmm0, [rax]", "movapd xmm1, xmm0", "andpd xmm1, [rbx]", "mulsd xmm0, xmm1"])
    assert view("report", "--by", "result")["rows"][0]["vector-128"] == 2
    mix = run("report", "--by", "result").stdout.split("mix by result")[1].splitlines()
    assert mix[1].split() == ["scalar", "scalar", "shuffle", "SIMD", "vectorised"]
    assert mix[2].split()[1:] == ["25.0%"] * 4 + ["0.0%"]


def test_aarch64_has_them_too():
    cases = {0x4e61d400: "arithmetic double",  # fadd v0.2d, v0.2d, v1.2d
             0x1e211800: "divide single",  # fdiv s0, s0, s1
             0x3dc00000: "move None",  # ldr q0, [x0]
             0x1e22c000: "convert double",  # fcvt d0, s0
             0x1e612000: "compare double",  # fcmp d0, d1
             0x4ec13800: "shuffle None",  # zip1 v0.2d, v0.2d, v1.2d
             0x8b010000: "arithmetic None",  # add x0, x0, x1
             0xd65f03c0: "branch None"}  # ret
    result = Result()
    code = b"".join(word.to_bytes(4, "little") for word in cases)
    function, clock = result.function("all", code, module=result.add("modules", arch=2)), result.event("cpu-clock")
    for offset in range(0, len(code), 4):
        result.measure(clock, location=result.at(function, offset))
    rows = view("report", result.save(), "--by", "address,operation,precision", "--sort", "address")["rows"]
    assert ["{operation} {precision}".format(**row) for row in rows] == list(cases.values())
