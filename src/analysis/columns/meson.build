sources += files(
  'columns.c',
  'durations.c',
  'metrics.c',
)
