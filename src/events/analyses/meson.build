sources += files(
  'analysis.c',
  'checks.c',
  'fit.c',
  'parse.c',
  'sections.c',
  'select.c',
)
