sources += files(
  'os_counters.c',
  'usage_cpus.c',
  'usage_tree.c',
)
