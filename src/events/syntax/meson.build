sources += files(
  'name.c',
  'syntax.c',
  'terms.c',
)
