sources += files(
  'call_counts.c',
  'draft.c',
  'find.c',
  'from_counts.c',
  'from_samples.c',
  'phases.c',
  'routines.c',
)
