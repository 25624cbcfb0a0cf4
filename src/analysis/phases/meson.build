sources += files(
  'call_counts.c',
  'find.c',
  'from_counts.c',
  'from_samples.c',
  'routines.c',
)
