sources += files(
  'affinity.c',
  'cpus.c',
  'limits.c',
  'process.c',
  'rank.c',
  'signals.c',
  'task.c',
)
