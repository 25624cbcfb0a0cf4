sources += files(
  'affinity.c',
  'cgroup.c',
  'cpus.c',
  'limits.c',
  'process.c',
  'rank.c',
  'signals.c',
  'task.c',
)
