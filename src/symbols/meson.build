libraries += [
  dependency('libdw', include_type: 'system'),
  dependency('libelf', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
  cc.find_library('iberty'),
]
sources += files(
  'binary.c',
  'debug_file.c',
  'extents.c',
  'files.c',
  'image.c',
  'images.c',
  'jit.c',
  'lines.c',
  'linkage.c',
  'names.c',
  'ranges.c',
  'space.c',
  'symtab.c',
  'units.c',
)
