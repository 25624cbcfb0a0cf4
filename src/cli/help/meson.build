command_sources += files(
  'completion.c',
  'manual.c',
  'reference.c',
)
