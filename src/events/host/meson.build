sources += files(
  'cpu.c',
  'machine.c',
  'pmu.c',
  'sysfs.c',
  'tracepoint.c',
)
