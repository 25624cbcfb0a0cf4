libraries += [dependency('sqlite3'), dependency('libzstd')]
sources += files(
  'chunks.c',
  'connection.c',
  'database.c',
  'disk.c',
  'merge.c',
  'packing.c',
  'phase_names.c',
  'placement.c',
  'reader.c',
  'repair.c',
  'replacement.c',
  'salvage.c',
  'schema.c',
  'summing.c',
  'upgrade.c',
  'writer.c',
)
