runtime_sources += files(
  'cache.c',
  'dependencies.c',
  'links.c',
  'mappings.c',
  'patch_x86_64.c',
  'sites.c',
)
runtime_headers += files(
  'cache.h',
  'dependencies.h',
  'links.h',
  'mappings.h',
  'patch.h',
  'sites.h',
)
