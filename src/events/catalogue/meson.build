sources += files(
  'advice.c',
  'builtin.c',
  'catalogue.c',
  'category.c',
  'foreign_pmus.c',
  'libpfm.c',
  'metric.c',
  'unknown_names.c',
)
