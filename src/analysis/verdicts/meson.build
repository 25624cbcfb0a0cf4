sources += files(
  'assessment.c',
  'implausible_zeros.c',
  'measured_events.c',
  'verdict.c',
)
