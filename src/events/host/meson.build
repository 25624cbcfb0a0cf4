sources += files(
  'cache_spec.c',
  'caches.c',
  'cpu.c',
  'machine.c',
  'pmu.c',
  'sysfs.c',
  'tracepoint.c',
)
