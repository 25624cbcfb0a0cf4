"""FLOPs and bytes count the lanes that are active: against arithmetic, in each tier, through faults and signals."""
import os
import platform
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
CPU = Path("/proc/cpuinfo").read_text()
THRESHOLDS = {"fragments": 1 << 40, "regions at once": 0, "regions by profile": 1}
COLUMNS = ("flops", "vector-flops", "load-bytes", "store-bytes")
ROUNDS = {"plain": 40, "faults": 40, "storm": 20000}

# Each case is its instructions, and its amounts in terms of the active lanes among the first n, on(n). The masks are
# ymm1 (eight bytes a lane), ymm10 (four), xmm11 and mm1 (one), and k1. ymm3 and ymm4 are the indices.
AVX2 = {
    "vmaskmovpd (%rdi), %ymm1, %ymm0": "loads=8 * on(4)",
    "vmaskmovpd %xmm0, %xmm1, (%rdi)": "stores=8 * on(2)",
    "vmaskmovps (%rdi), %ymm10, %ymm0": "loads=4 * on(8)",
    "vpmaskmovd %xmm0, %xmm10, (%rdi)": "stores=4 * on(4)",
    "vpmaskmovq (%rdi), %ymm1, %ymm0": "loads=8 * on(4)",
    "vmaskmovpd far(%rip), %ymm1, %ymm0; vmaskmovps %ymm0, %ymm10, far(%rip)": "loads=8 * on(4), stores=4 * on(8)",
    "vmaskmovpd -64(%rdi), %ymm1, %ymm0; vaddpd %ymm0, %ymm0, %ymm0; vmaskmovpd (%rdi), %ymm1, %ymm5; "
    "vmaskmovpd %ymm0, %ymm1, -64(%rdi)": "flops=4, loads=16 * on(4), stores=8 * on(4)",
    "vmaskmovpd (%rdi), %ymm1, %ymm0; vpcmpeqd %ymm1, %ymm1, %ymm1; vmaskmovpd %ymm0, %ymm1, (%rdi)":
        "loads=8 * on(4), stores=32",
    "vmaskmovpd (%rdi), %ymm1, %ymm0; vzeroall; vmaskmovpd %ymm0, %ymm1, (%rdi)": "loads=8 * on(4)",
    "vmaskmovpd (%rdi), %ymm1, %ymm0; mov $3, %ecx; rep stosb": "loads=8 * on(4), stores=3",
    "mov $5, %ecx; 1: vmaskmovps (%rdi), %ymm10, %ymm0; vmaskmovps %ymm0, %ymm10, (%rdi); sub $1, %ecx; jnz 1b":
        "loads=20 * on(8), stores=20 * on(8)",
    "vgatherdpd %ymm1, (%rdi,%xmm3,8), %ymm0": "loads=8 * on(4)",
    "vgatherdps %ymm10, (%rdi,%ymm3,4), %ymm0": "loads=4 * on(8)",
    "vgatherqps %xmm10, (%rdi,%ymm4,4), %xmm0": "loads=4 * on(4)",
    "vpgatherqd %xmm10, (%rdi,%xmm4,4), %xmm0": "loads=4 * on(2)",
    "vmaskmovpd -64(%rdi), %ymm1, %ymm5; vpgatherqq %ymm1, (%rdi,%ymm4,8), %ymm0; vmaskmovpd %ymm0, %ymm1, (%rdi)":
        "loads=16 * on(4)",
    "maskmovdqu %xmm11, %xmm0": "stores=on(16)",
    "vmaskmovdqu %xmm11, %xmm0": "stores=on(16)",
    "movdq2q %xmm11, %mm1; maskmovq %mm1, %mm0; emms": "stores=on(8)",
}
AVX512 = {
    "vaddpd %zmm0, %zmm0, %zmm5{%k1}": "flops=on(8)",
    "vmulps (%rdi), %zmm0, %zmm5{%k1}{z}": "flops=on(16), loads=4 * on(16)",
    "vfmadd231pd (%rdi), %ymm0, %ymm5{%k1}": "flops=2 * on(4), loads=8 * on(4)",
    "vsubpd (%rdi){1to8}, %zmm0, %zmm5{%k1}": "flops=on(8), loads=8",
    "vaddps {rz-sae}, %zmm0, %zmm0, %zmm5{%k1}": "flops=on(16)",
    "vmaxpd %xmm0, %xmm0, %xmm21{%k1}": "flops=on(2)",
    "vaddsd 8(%rdi), %xmm0, %xmm5{%k1}": "scalar=on(1), loads=8 * on(1)",
    "vmovupd -64(%rdi), %zmm0{%k1}{z}; vaddpd (%rdi), %zmm0, %zmm1{%k1}; vmovupd %zmm1, -64(%rdi){%k1}":
        "flops=on(8), loads=16 * on(8), stores=8 * on(8)",
    "vaddpd %zmm0, %zmm0, %zmm5{%k1}; knotw %k1, %k1; vfmadd231pd (%rdi), %zmm0, %zmm5{%k1}":
        "flops=16 - on(8), loads=64 - 8 * on(8)",
    "knotw %k1, %k7; vmovupd %zmm0, (%rdi){%k7}; vmovupd (%rdi), %zmm0{%k1}": "stores=64 - 8 * on(8), loads=8 * on(8)",
    "vcmpneqpd (%rdi), %zmm0, %k1{%k1}; vmovupd %zmm0, (%rdi){%k1}": "loads=8 * on(8)",
    "vmovdqu8 (%rdi), %zmm0{%k1}": "loads=on(64)",
    "vmovdqu16 %zmm0, (%rdi){%k1}": "stores=2 * on(32)",
    "vcvtps2pd (%rdi), %zmm0{%k1}": "loads=4 * on(8)",
    "vpmovqb %zmm0, 4(%rdi){%k1}": "stores=on(8)",
    "vpermpd (%rdi), %zmm0, %zmm5{%k1}": "loads=64",
    "vcompresspd %zmm0, (%rdi){%k1}": "stores=8 * on(8)",
    "vexpandps (%rdi), %zmm0{%k1}": "loads=4 * on(16)",
    "vgatherdpd (%rdi,%ymm3,8), %zmm0{%k1}": "loads=8 * on(8)",
    "vscatterqps %xmm0, (%rdi,%ymm4,4){%k1}": "stores=4 * on(4)",
}

CALLER = """
    .globl call_case, cases
call_case:
    vzeroall
    vmovdqu (%rsi), %ymm10
    vmovdqu 32(%rsi), %ymm1
    vmovdqu 64(%rsi), %xmm11
    vpmovzxbd indices(%rip), %ymm3
    vpmovzxbq indices(%rip), %ymm4
    {load_opmask}
    xor %eax, %eax
    mov $7, %ecx
    mov $11, %r11d
    cmpb $0x70, 80(%rsi)
    call *%rdx
    pushf
    pop %rdx
    and $0x8c5, %edx
    lea (%rax,%rcx,2), %rax
    lea (%rax,%r11,4), %rax
    lea (%rax,%rdx,8), %rax
    vzeroupper
    ret
    .data
indices: .byte 0, 1, 2, 3, 4, 5, 6, 7
far: .fill 64
    .section .note.GNU-stack, "", @progbits
    .text
"""


def functions_of(cases):
    """Each case twice: where the flags must be kept, and where they are about to be replaced."""
    return {f"case{number}_{ending}": (f"{code}; {last}; ret", amounts)
            for number, (code, amounts) in enumerate(cases.items())
            for ending, last in (("live", "nop"), ("dead", "cmp $3, %ecx"))}


def build(cases):
    functions = functions_of(cases)
    text = CALLER.format(load_opmask="kmovq 80(%rsi), %k1" if cases is AVX512 else "")
    for name, (code, _) in functions.items():
        text += f".type {name}, @function\n{name}: {code}\n.size {name}, . - {name}\n"
    Path("cases.s").write_text(f"{text}.data\ncases: .quad {', '.join(functions)}, 0\n")
    subprocess.run(["gcc", "-O1", PROGRAMS / "exact/lanes.c", "cases.s", "-o", "lanes"], check=True)


def expected(cases, rounds):
    masks = [-(number * 0x9e3779b97f4a7c15) ^ number >> 3 for number in range(rounds)]
    means = {lanes: sum((mask % (1 << lanes)).bit_count() for mask in masks) / rounds
             for lanes in (1, 2, 4, 8, 16, 32, 64)}

    def totals(flops=0, scalar=0, loads=0, stores=0):
        return [round(rounds * amount) for amount in (flops + scalar, flops, loads + 8, stores)]  # ret loads 8 bytes

    return {name: eval(f"totals({amounts})", {"totals": totals, "on": means.get})
            for name, (_, amounts) in functions_of(cases).items()}


def found(table):
    return {row["function"]: [row[name] for name in COLUMNS] for row in table["rows"]
            if row["function"].startswith("case")}


@pytest.mark.parametrize("mode", ROUNDS)
@pytest.mark.parametrize("cases", [
    pytest.param(AVX2, id="AVX2", marks=pytest.mark.skipif("avx2" not in CPU, reason="needs a CPU with AVX2")),
    pytest.param(AVX512, id="AVX-512", marks=pytest.mark.skipif("avx512bw" not in CPU, reason="needs AVX-512"))])
def test_only_active_lanes_count(cases, mode):
    build(cases)
    command = ["./lanes", str(ROUNDS[mode]), mode]
    native = subprocess.check_output(command, text=True)
    for tier, threshold in THRESHOLDS.items():
        environment = {**os.environ, "CLOCKTICK_HOT_THRESHOLD": str(threshold)}
        assert run("record", "--exact", "--resolution", "10k", "--", *command, env=environment).stdout == native, tier
        assert found(view("report", "--columns", ",".join(COLUMNS))) == expected(cases, ROUNDS[mode]), tier
