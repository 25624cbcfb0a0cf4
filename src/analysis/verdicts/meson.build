sources += files(
  'assessment.c',
  'available_events.c',
  'implausible_zeros.c',
  'verdict.c',
)
