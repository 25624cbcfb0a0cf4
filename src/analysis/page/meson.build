sources += files(
  'build.c',
  'code_tables.c',
  'landings.c',
)
