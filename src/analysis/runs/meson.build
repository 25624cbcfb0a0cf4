sources += files(
  'job.c',
  'machine.c',
  'partial.c',
  'repeats.c',
  'time_axis.c',
)
