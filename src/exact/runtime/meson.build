# The runtime has no C library and must leave the program's vector registers and fs alone. So it is built by a
# command of its own, which no sanitizer, coverage or hardening option reaches.
runtime_flags = [
  '-std=gnu17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Wshadow', '-Wno-missing-field-initializers',
  '-fPIE', '-static-pie', '-nostdlib', '-fvisibility=hidden', '-mgeneral-regs-only', '-U_FORTIFY_SOURCE',
  '-fno-stack-protector', '-fcf-protection=none', '-fno-strict-aliasing', '-fno-asynchronous-unwind-tables',
  '-I' + meson.project_source_root() / 'src',
] + cc.get_supported_arguments('-fno-tree-loop-distribute-patterns')

runtime_sources = files('../mask.c', '../shape.c', '../shape_stack.c')
runtime_headers = files(
  '../../base/order.h', '../../isa/operand_form.h', '../cache_protocol.h', '../form_table.h',
  '../../collect/ptrace/restart_stub.h', '../counter_plan.h', '../mask.h', '../pieces.h', '../pool_socket.h',
  '../protocol.h', '../shape.h', '../translation.h', '../../markers/marker.h', '../../markers/pauses.h',
)
parts = ['base', 'cache', 'plan', 'x86_64', 'control', 'simulation', 'process']
foreach part : parts
  subdir(part)
endforeach

runtime = custom_target(
  input: runtime_sources,
  depend_files: runtime_headers,
  output: 'runtime',
  command: [cc.cmd_array(), runtime_flags, '@INPUT@', '-o', '@OUTPUT@'],
)

# An object file that holds it, as the symbols _binary_src_exact_runtime_runtime_start and _end.
sources += custom_target(
  input: runtime,
  output: 'image.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,-z,noexecstack,--format=binary,@INPUT@', '-o', '@OUTPUT@'],
)
