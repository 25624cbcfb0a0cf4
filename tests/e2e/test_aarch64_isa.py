"""AArch64 decoding and classification, against binutils and arithmetic."""
import random
import re
import subprocess

import pytest

from harness import BUILD, PROGRAMS, ROOT, is_sanitized

WORK = """
add x0, x1, x2, lsl #3                  | integer AArch64
sdiv w0, w1, w2                         | integer AArch64
ldr x0, [x1, #8]                        | integer AArch64 load
stp x29, x30, [sp, #-32]!               | integer AArch64 store
prfm pldl1keep, [x0]                    | integer AArch64
ldaxr w0, [x1]                          | integer AArch64 load
stlxr w2, w0, [x1]                      | integer AArch64 store
ldaddal x0, x1, [x2]                    | integer LSE load store
casb w0, w1, [x2]                       | integer LSE load store
crc32x w0, w1, x2                       | integer CRC32
paciasp                                 | integer AArch64
bti c                                   | integer AArch64
b.ne .                                  | branch AArch64 branch
tbz x0, #40, .                          | branch AArch64 branch
bl .                                    | branch AArch64 branch call
blraa x1, sp                            | branch PAuth branch call
retaa                                   | branch PAuth branch
svc #0                                  | other AArch64
dmb ish                                 | other AArch64
mrs x0, tpidr_el0                       | other AArch64
ldr d0, [x0, x1, lsl #3]                | scalar-fp FP load
scvtf d0, x1                            | scalar-fp FP
fcmp d0, #0.0                           | scalar-fp FP
fdiv d0, d1, d2                         | scalar-fp FP flops=1
fnmadd s0, s1, s2, s3                   | scalar-fp FP flops=2 fma
fmul d0, d1, v2.d[1]                    | scalar-fp FP flops=1
fadd h0, h1, h2                         | scalar-fp FP16 flops=1
ldp q0, q1, [x0]                        | vector-128 NEON load
st2 {v0.2d, v1.2d}, [x0]                | vector-128 NEON store
add v0.4s, v1.4s, v2.4s                 | vector-128 NEON
fmul v0.2s, v1.2s, v2.2s                | vector-128 NEON flops=2
fmla v0.4s, v1.4s, v2.s[1]              | vector-128 NEON flops=8 fma
fsqrt v0.2d, v1.2d                      | vector-128 NEON flops=2
faddp d0, v1.2d                         | vector-128 NEON flops=1
fmaxv s0, v1.4s                         | vector-128 NEON flops=3
frecpe v0.4s, v1.4s                     | vector-128 NEON
aese v0.16b, v1.16b                     | vector-128 Crypto
fadd z0.s, z1.s, z2.s                   | vector-128 SVE flops=4
fmad z0.d, p0/m, z1.d, z2.d             | vector-128 SVE flops=4 fma masked
ld1d {z0.d}, p0/z, [x0, x1, lsl #3]     | vector-128 SVE load masked
st1w {z0.s}, p0, [x0, z1.s, sxtw #2]    | vector-128 SVE store masked
ldff1b {z0.b}, p0/z, [x0, x1]           | vector-128 SVE load
whilelo p0.d, x0, x1                    | other SVE
incd x0                                 | integer SVE
"""


def binutils(tool, *arguments, **options):
    return subprocess.run([f"aarch64-linux-gnu-{tool}", *arguments], check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def assemble(lines):
    binutils("as", "-W", "-march=armv9-a+crypto+fp16", "-o", "code.o", input="\n".join([*lines, ""]))
    return "code.o"


def listing(path):
    """Offset, text, text again, work, mnemonic and operand of each instruction in a file's .text."""
    binutils("objcopy", "-O", "binary", "-j", ".text", path, "code.bin")
    with open("code.bin") as code:
        text = subprocess.check_output([BUILD / "tests" / "unit" / "list_instructions", "aarch64"], stdin=code)
    return [line.split("\t") for line in text.decode().splitlines()]


def objdump(path):
    """Address and text of each word, whatever the mapping symbols say that it is."""
    binutils("objcopy", "-O", "binary", "-j", ".text", path, "theirs.bin")
    text = binutils("objdump", "-D", "-z", "-b", "binary", "-m", "aarch64", "--no-show-raw-insn", "theirs.bin")
    return [" ".join(line.split("//")[0].split()) for line in re.findall(r"^ *\w+:\t(.*)", text, re.M)]


def assert_text_means_the_same(pairs):
    """Our text, assembled again, is to objdump what the original was."""
    pairs = dict(pairs)
    again = objdump(assemble(pairs))
    assert [(ours, theirs) for (ours, theirs), text in zip(pairs.items(), again) if text != theirs] == []


def test_work_follows_the_counting_rules():
    cases = [[part.strip() for part in line.split("|")] for line in WORK.strip().splitlines()]
    rows = listing(assemble(text for text, _ in cases))
    assert [[text, row[3].replace("=0", "")] for (text, _), row in zip(cases, rows)] == cases


def test_every_pattern_spells_what_binutils_assembles():
    chance = random.Random(1)
    lines = (ROOT / "data" / "aarch64.txt").read_text().splitlines()
    patterns = [line.replace(" ", "")[:32] for line in lines if line and line[0] not in "#["]
    tries = 100
    path = assemble(f".inst 0b{re.sub('[a-z]', lambda _: chance.choice('01'), bits)}"
                    for bits in patterns for _ in range(tries))
    pairs = [(row[1], theirs) for row, theirs in zip(listing(path), objdump(path))]
    for index, bits in enumerate(patterns):
        tried = [pair for pair in pairs[index * tries:(index + 1) * tries] if not pair[0].startswith(".inst")]
        assert tried, bits
        # An index register of xzr is reserved, which the table does not bother with.
        assert [pair for pair in tried if "undefined" in pair[1] and "xzr" not in pair[0]] == []
    assert_text_means_the_same(pair for pair in pairs if not any(text.startswith(".inst") for text in pair))


def assert_agrees_with_objdump(path, unknown_share):
    rows, theirs = listing(path), objdump(path)
    assert len(rows) == len(theirs) > 1000
    unknown = [text for row, text in zip(rows, theirs) if row[4] == ".inst"]
    assert len(unknown) <= unknown_share * len(rows), unknown
    plain = []
    for row, text in zip(rows, theirs):
        if not re.search(r"^(b|bl|b\.\w+|[ct]bn?z|adrp?|ldr|ldrsw) ([^[]*, )?0x\w+$", text):
            plain.append((row[1], text))
        elif row[4] == "adrp":
            assert " ".join(row[1].split()) == text
        else:
            assert int(row[5], 16) == int(text.split()[-1], 16) and row[1].endswith(text.split()[-1])
        assert row[3].startswith("branch") == bool(re.match(r"(bl?r?|b\.\w+|[ct]bn?z|ret)( |$)", text)), text
    assert_text_means_the_same(pair for pair in plain if not pair[0].startswith(".inst"))


@pytest.mark.parametrize("library", ["libm.so.6"] if is_sanitized() else ["libc.so.6", "libm.so.6"])
def test_libraries_agree_with_objdump(library):
    assert_agrees_with_objdump(binutils("gcc", f"-print-file-name={library}").strip(), unknown_share=0.0005)


def test_vectorised_loops_agree_with_objdump():
    binutils("gcc", "-Ofast", "-march=armv8.4-a+sve", "-mbranch-protection=standard", "-c",
             PROGRAMS / "guest" / "kernels.c")
    assert sum(bool(re.search(r"\bz\d", text)) for text in objdump("kernels.o")) > 200
    assert_agrees_with_objdump("kernels.o", unknown_share=0.005)


@pytest.mark.parametrize("lines, offset", [
    (["add x1, x0, #0x123"], 0x123),
    (["add x2, x3, #8", "bl .", "ldr q0, [x0, #0x120]"], 0x120),
    (["ldrh w1, [x0, #0x22]"], 0x22),
    (["mov x0, x1", "ldr x1, [x0, #8]"], 0),
    (["ret", "ldr x1, [x0, #8]"], 0),
])
def test_a_page_is_joined_to_its_use(lines, offset):
    adrp_x0_next_page = ".inst 0xb0000000"
    assert int(listing(assemble([adrp_x0_next_page, *lines]))[0][5], 16) == 0x1000 + offset
