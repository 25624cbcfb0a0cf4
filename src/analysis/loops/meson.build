sources += files(
  'body.c',
  'evidence.c',
  'findings.c',
  'loop_table.c',
  'profile.c',
  'routines.c',
  'subscripts.c',
  'traffic.c',
)
