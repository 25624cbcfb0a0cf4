"""Classification against the counting rules worked out by arithmetic, and disassembly against binutils."""
import platform
import re
import subprocess

import pytest

from harness import BUILD, is_sanitized

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

WORK = """
add rax, rbx                                | integer x86-64
add [rax], ebx                              | integer x86-64 load=4 store=4
cmp byte ptr [rax], 1                       | integer x86-64 load=1
lea rax, [rbx+rcx*8]                        | integer x86-64
cmovne rax, [rbx]                           | integer x86-64 load=8
lock cmpxchg [rax], rbx                     | integer x86-64 load=8 store=8
lock cmpxchg16b [rax]                       | integer CMPXCHG16B load=16 store=16
div qword ptr [rax]                         | integer x86-64 load=8
cdqe                                        | integer x86-64
movsxd rax, dword ptr [rbx]                 | integer x86-64 load=4
popcnt rax, rbx                             | integer POPCNT
crc32 eax, byte ptr [rbx]                   | integer SSE4.2 load=1
shlx rax, rbx, rcx                          | integer BMI2
nop dword ptr [rax+rax*1]                   | integer x86-64
endbr64                                     | integer x86-64
prefetcht0 [rax]                            | integer SSE
prefetchw [rax]                             | integer PREFETCHW
push rax                                    | integer x86-64 store=8
push 1                                      | integer x86-64 store=8
push qword ptr [rax]                        | integer x86-64 load=8 store=8
pop rax                                     | integer x86-64 load=8
leave                                       | integer x86-64 load=8
movsq                                       | integer x86-64 load=8 store=8
rep movsb                                   | integer x86-64 load=0 store=0
rep stosd                                   | integer x86-64 store=0
repz cmpsb                                  | integer x86-64 load=0
call rax                                    | branch x86-64 store=8 branch call
call [rax]                                  | branch x86-64 load=8 store=8 branch call
jmp [rax*8+0x1000]                          | branch x86-64 load=8 branch
jne .                                       | branch x86-64 branch
ret                                         | branch x86-64 load=8 branch
syscall                                     | other x86-64
cpuid                                       | other x86-64
mfence                                      | other SSE2
clflush [rax]                               | other CLFLUSH
vzeroupper                                  | other AVX
stmxcsr [rax]                               | other SSE store=4
kmovw k1, [rax]                             | other AVX-512F load=2
kortestq k1, k2                             | other AVX-512BW
tdpbf16ps tmm0, tmm1, tmm2                  | other AMX-BF16
fld tbyte ptr [rax]                         | scalar-fp x87 load=10
fstp dword ptr [rax]                        | scalar-fp x87 store=4
fisttp qword ptr [rax]                      | scalar-fp SSE3 store=8
fsubrp st(1), st                            | scalar-fp x87 flops=1
fidiv word ptr [rax]                        | scalar-fp x87 flops=1 load=2
fsqrt                                       | scalar-fp x87 flops=1
fsin                                        | scalar-fp x87
addsd xmm0, [rax]                           | scalar-fp SSE2 flops=1 load=8
minss xmm0, xmm1                            | scalar-fp SSE flops=1
vaddsd xmm0, xmm1, xmm2                     | scalar-fp AVX flops=1
vaddsd xmm16, xmm1, xmm2                    | scalar-fp AVX-512F flops=1
vfnmsub213sd xmm0, xmm1, [rax]              | scalar-fp FMA flops=2 load=8 fma
movsd [rax], xmm0                           | scalar-fp SSE2 store=8
movq rax, xmm0                              | scalar-fp SSE2
ucomisd xmm0, xmm1                          | scalar-fp SSE2
cvttsd2si rax, qword ptr [rbx]              | scalar-fp SSE2 load=8
cvtsi2sd xmm0, dword ptr [rax]              | scalar-fp SSE2 load=4
vmulsh xmm0, xmm1, xmm2                     | scalar-fp AVX-512-FP16 flops=1
paddw mm0, mm1                              | vector-128 MMX
mulps xmm0, [rax]                           | vector-128 SSE flops=4 load=16
sqrtpd xmm0, xmm1                           | vector-128 SSE2 flops=2
rsqrtps xmm0, xmm1                          | vector-128 SSE
xorpd xmm0, xmm0                            | vector-128 SSE2
movhpd xmm0, [rax]                          | vector-128 SSE2 load=8
pminsd xmm0, xmm1                           | vector-128 SSE4.1
haddpd xmm0, xmm1                           | vector-128 SSE3 flops=2
addsubps xmm0, xmm1                         | vector-128 SSE3 flops=4
dppd xmm0, xmm1, 0x31                       | vector-128 SSE4.1 flops=3
vcvtpd2ps xmm0, ymmword ptr [rax]           | vector-128 AVX load=32
clzero                                      | other CLZERO store=64
vgatherqps xmm0, [rax+xmm1*4], xmm2         | vector-128 AVX2 load=8 masked
vgatherdpd xmm0, [rax+xmm1*8], xmm2         | vector-128 AVX2 load=16 masked
vdpps ymm0, ymm1, ymm2, 0xff                | vector-256 AVX flops=14
vhsubps ymm0, ymm1, ymm2                    | vector-256 AVX flops=8
vfmaddsub231pd ymm0, ymm1, ymm2             | vector-256 FMA flops=8 fma
vfmaddpd ymm0, ymm1, ymm2, ymm3             | vector-256 FMA4 flops=8 fma
vbroadcastsd ymm0, qword ptr [rax]          | vector-256 AVX load=8
vextractf128 [rax], ymm0, 1                 | vector-256 AVX store=16
vpmaxsd ymm0, ymm1, ymm2                    | vector-256 AVX2
vpmovmskb eax, ymm0                         | vector-256 AVX2
vmaskmovpd [rax], ymm1, ymm2                | vector-256 AVX store=32 masked
vpgatherqd xmm0, [rax+ymm1*4], xmm2         | vector-256 AVX2 load=16 masked
vdivpd ymm0{k1}, ymm1, ymm2                 | vector-256 AVX-512F flops=4 masked
vaddpd zmm0{k1}{z}, zmm1, [rax]{1to8}       | vector-512 AVX-512F flops=8 load=8 masked
vaddps zmm0, zmm1, zmm2, {rz-sae}           | vector-512 AVX-512F flops=16
vcmppd k1, zmm1, zmm2, {sae}, 1             | vector-512 AVX-512F
vfmadd231ps zmm0, zmm1, [rax]               | vector-512 AVX-512F flops=32 load=64 fma
vmovupd [rax]{k1}, zmm0                     | vector-512 AVX-512F store=64 masked
vgatherdpd zmm0{k1}, [rax+ymm1*8]           | vector-512 AVX-512F load=64 masked
vscatterqps [rax+zmm1*4]{k1}, ymm0          | vector-512 AVX-512F store=32 masked
vpaddb zmm0, zmm1, zmm2                     | vector-512 AVX-512BW
vaddph zmm0, zmm1, zmm2                     | vector-512 AVX-512-FP16 flops=32
vfmaddcph zmm0, zmm1, zmm2                  | vector-512 AVX-512-FP16 flops=128 fma
vdpbf16ps zmm0, zmm1, zmm2                  | vector-512 AVX-512-BF16 flops=64
"""
CASES = [[part.strip() for part in line.split("|")] for line in WORK.strip().splitlines()]
INTEL, ATT = ".intel_syntax noprefix", ".att_syntax"


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def assemble(syntax, lines):
    output("as", "-o", "code.o", input="\n".join([syntax, *lines, ""]))
    return "code.o"


def listing(path):
    """Offset, Intel text, AT&T text, work and mnemonic of each instruction in a file's .text."""
    output("objcopy", "-O", "binary", "-j", ".text", path, "code.bin")
    with open("code.bin") as code:
        text = output(BUILD / "tests" / "unit" / "list_instructions", stdin=code)
    return [line.split("\t") for line in text.splitlines()]


def objdump(path):
    text = output("objdump", "-d", "-z", "-j", ".text", "--no-show-raw-insn", path)
    return [(int(address, 16), spelling) for address, spelling in re.findall(r"^ *(\w+):\t([^#\n]*)", text, re.M)]


def test_work_follows_the_counting_rules():
    rows = listing(assemble(INTEL, [text for text, _ in CASES]))
    assert [[text, row[3]] for (text, _), row in zip(CASES, rows)] == CASES
    assert [row[4] for row in rows] == [re.sub("^(lock|repz?) ", "", text).split()[0] for text, _ in CASES]


def assert_text_means_the_same(rows, theirs):
    """Our text, assembled again, is the same instruction to objdump, though perhaps a shorter encoding."""
    def meaning(spelling):
        return re.sub(r"\b0x0\(|\(|\s", lambda match: match[0][-1].strip(), spelling)

    distinct = {meaning(spelling): row for row, (_, spelling) in zip(rows, theirs)
                if not re.search(r"<|^j\w+ +0x|nop|data16|xchg +%ax,%ax|^(repz ret|rex|fwait|fst[sce])", spelling)}
    for syntax, column in (INTEL, 1), (ATT, 2):
        again = objdump(assemble(syntax, [row[column] for row in distinct.values()]))
        assert [pair for pair in zip(distinct, (meaning(text) for _, text in again)) if pair[0] != pair[1]] == []


def test_text_of_rare_instructions():
    path = assemble(INTEL, [text for text, _ in CASES])
    assert_text_means_the_same(listing(path), objdump(path))


@pytest.mark.parametrize("library", ["libm.so.6"] if is_sanitized() else ["libc.so.6", "libm.so.6"])
def test_lengths_and_text_agree_with_objdump(library):
    path = output("gcc", f"-print-file-name={library}").strip()
    # objdump joins an fwait to the x87 instruction after it; the processor runs them as two.
    rows, theirs = {int(row[0]): row for row in listing(path)}, objdump(path)
    offsets = [address - theirs[0][0] for address, _ in theirs]
    joined = {offset + 1 for offset, row in rows.items() if row[4] == "fwait"}
    assert len(offsets) > 50_000 and set(rows) - joined == set(offsets) - joined
    assert_text_means_the_same([rows[offset] for offset in offsets], theirs)
