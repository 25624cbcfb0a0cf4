sources += files(
  'calibration.c',
  'counter.c',
  'counter_fds.c',
  'scaling.c',
)
