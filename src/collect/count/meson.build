sources += files(
  'calibration.c',
  'counter.c',
  'counter_fds.c',
  'readings.c',
  'region_counts.c',
  'scaling.c',
)
