runtime_sources += files(
  'allocators.c',
  'cache.c',
  'dependencies.c',
  'file_symbols.c',
  'links.c',
  'mappings.c',
  'patch_x86_64.c',
  'sites.c',
  'trace.c',
  'watches.c',
)
runtime_headers += files(
  'allocators.h',
  'cache.h',
  'dependencies.h',
  'file_symbols.h',
  'links.h',
  'mappings.h',
  'patch.h',
  'sites.h',
  'trace.h',
  'watches.h',
)
