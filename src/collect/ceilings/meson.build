sources += files(
  'kernels_aarch64.c',
  'kernels_x86.c',
  'measure.c',
  'saved.c',
  'team.c',
)
