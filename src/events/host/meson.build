sources += files(
  'caches.c',
  'cpu.c',
  'machine.c',
  'pmu.c',
  'sysfs.c',
  'tracepoint.c',
)
