sources += files(
  'import.c',
  'json_entry.c',
  'unpack.c',
)
