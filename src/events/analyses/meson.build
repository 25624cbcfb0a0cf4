sources += files(
  'analysis.c',
  'available.c',
  'checks.c',
  'fit.c',
  'parse.c',
  'sections.c',
  'select.c',
)
