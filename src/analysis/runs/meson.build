sources += files(
  'job.c',
  'partial.c',
  'repeats.c',
)
