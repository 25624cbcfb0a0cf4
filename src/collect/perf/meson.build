sources += files(
  'coverage.c',
  'event_probe.c',
  'group_trial.c',
  'open.c',
  'perf.c',
  'precision.c',
  'records.c',
  'refusal.c',
  'registers.c',
  'ring.c',
  'workloads.c',
)
