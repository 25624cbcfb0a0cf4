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
    '../shape.c', 'cache.c', 'count.c', 'decode.c', 'dependencies.c', 'dispatch.c', 'emit.c', 'exec.c',
    'executable.c', 'file_calls.c', 'fragment.c', 'fragment_code.c', 'gates.S', 'heat.c', 'identity.c', 'image.c',
    'intervals.c', 'journal.c', 'links.c', 'load.c', 'locking.c', 'lookup.c', 'mappings.c', 'memory.c',
    'memory_calls.c', 'patch.c', 'pool.c', 'recover.c', 'region_code.c', 'region_counters.c', 'region_growth.c',
    'region_layout.c', 'seccomp.c', 'signals.c', 'sort.c', 'start.c', 'syscalls.c', 'system.c', 'threads.c',
    'tiers.c',
  ),
  depend_files: files(
    '../../collect/ptrace/restart_stub.h', '../counter_plan.h', '../protocol.h', '../shape.h', '../translation.h', 'cache.h',
    'calls.h', 'context.h', 'count.h', 'decode.h', 'dependencies.h', 'dispatch.h', 'emit.h', 'exec.h', 'executable.h',
    'fragment.h', 'heat.h', 'identity.h', 'image.h', 'intervals.h', 'journal.h', 'links.h', 'load.h', 'locking.h',
    'lookup.h', 'mappings.h', 'memory.h', 'patch.h', 'pool.h', 'recover.h', 'region.h', 'seccomp.h', 'signals.h',
    'sort.h', 'syscalls.h', 'system.h', 'threads.h', 'tiers.h', 'translate.h',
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
