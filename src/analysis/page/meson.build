sources += files(
  'build.c',
  'code_tables.c',
  'landings.c',
  'rank_sum.c',
  'reports.c',
)
