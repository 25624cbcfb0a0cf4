runtime_sources += files(
  'cache.c',
  'dependencies.c',
  'file_symbols.c',
  'links.c',
  'mappings.c',
  'patch_x86_64.c',
  'sites.c',
  'watches.c',
)
runtime_headers += files(
  'cache.h',
  'dependencies.h',
  'file_symbols.h',
  'links.h',
  'mappings.h',
  'patch.h',
  'sites.h',
  'watches.h',
)
