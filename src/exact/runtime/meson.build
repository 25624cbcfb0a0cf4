# The runtime has no C library and must leave the program's vector registers and fs alone. So it is built by a
# command of its own, which no sanitizer, coverage or hardening option reaches.
runtime_flags = [
  '-std=gnu17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Wshadow', '-Wno-missing-field-initializers',
  '-fPIE', '-static-pie', '-nostdlib', '-fvisibility=hidden', '-mgeneral-regs-only', '-U_FORTIFY_SOURCE',
  '-fno-stack-protector', '-fcf-protection=none', '-fno-strict-aliasing', '-fno-asynchronous-unwind-tables',
  '-I' + meson.project_source_root() / 'src',
] + cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

runtime = custom_target(
  input: files(
    '../shape.c', 'cache.c', 'count.c', 'dispatch.c', 'emit.c', 'exec.c', 'executable.c', 'gates.S', 'identity.c',
    'image.c', 'intervals.c', 'journal.c', 'load.c', 'locking.c', 'lookup.c', 'memory.c', 'plan.c', 'pool.c',
    'recover.c', 'regions.c', 'seccomp.c', 'signals.c',
    'file_calls.c', 'memory_calls.c', 'start.c', 'syscalls.c', 'system.c', 'threads.c', 'translate.c',
  ),
  depend_files: files(
    '../../collect/detour.h',
    '../protocol.h', '../shape.h', 'cache.h', 'context.h', 'count.h', 'dispatch.h', 'emit.h', 'exec.h',
    'executable.h', 'identity.h', 'image.h', 'intervals.h', 'journal.h', 'load.h', 'locking.h', 'lookup.h',
    'memory.h', 'plan.h', 'pool.h', 'recover.h', 'regions.h', 'seccomp.h', 'signals.h', 'syscalls.h', 'system.h', 'threads.h',
    'calls.h', 'translate.h',
  ),
  output: 'runtime',
  command: [cc.cmd_array(), runtime_flags, '@INPUT@', '-o', '@OUTPUT@'],
)

# An object file that holds it, as the symbols _binary_src_exact_runtime_runtime_start and _end.
sources += custom_target(
  input: runtime,
  output: 'image.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,-z,noexecstack,--format=binary,@INPUT@', '-o', '@OUTPUT@'],
)
