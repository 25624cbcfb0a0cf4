# The agent runs in any program, so it has no C library, and is built by a command of its own, which no sanitizer,
# coverage or hardening option reaches. Markers map its first segment as it lies in the file, so that must hold all
# that they use, and need no relocation. Only ITT and MPI_Pcontrol have the loader open it.
agent_flags = [
  '-std=gnu17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Wshadow', '-Wno-missing-field-initializers',
  '-fPIC', '-shared', '-nostdlib', '-ffreestanding', '-fvisibility=hidden', '-U_FORTIFY_SOURCE', '-fno-stack-protector',
  '-Wl,-e,ct_agent_attach,--no-undefined,--build-id,--hash-style=both,-z,noseparate-code,-z,norelro,-z,noexecstack',
  '-I' + meson.project_source_root() / 'src', '-I' + meson.project_source_root() / 'include',
] + cc.get_supported_arguments('-fno-tree-loop-distribute-patterns', '-mno-outline-atomics')

agent = custom_target(
  input: files('../tree.c', 'agent.c', 'chunk_log.c', 'itt.c', 'pcontrol.c', 'process.c'),
  depend_files: files(
    '../../../include/clocktick.h', '../marker.h', '../marker_file.h', '../pauses.h', '../tree.h', 'chunk_log.h',
    'process.h',
  ),
  output: 'agent',
  command: [cc.cmd_array(), agent_flags, '@INPUT@', '-o', '@OUTPUT@'],
)

# An object file that holds it, as the symbols _binary_src_markers_agent_agent_start and _end.
sources += custom_target(
  input: agent,
  output: 'image.o',
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,-z,noexecstack,--format=binary,@INPUT@', '-o', '@OUTPUT@'],
)
