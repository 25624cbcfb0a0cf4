sources += files(
  'cpu.c',
  'generic.c',
  'pmu.c',
  'resolve.c',
  'settings.c',
  'spec.c',
  'syntax.c',
  'sysfs.c',
  'terms.c',
  'tracepoint.c',
)
