sources += files(
  'job.c',
  'partial.c',
  'repeats.c',
  'time_axis.c',
)
