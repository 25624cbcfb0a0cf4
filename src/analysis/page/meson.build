sources += files(
  'build.c',
  'code_tables.c',
  'findings.c',
  'landings.c',
  'rank_sum.c',
)
