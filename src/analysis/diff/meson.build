sources += files(
  'comparison.c',
  'noise.c',
  'phase_pairs.c',
)
