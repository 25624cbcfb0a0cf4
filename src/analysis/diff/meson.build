sources += files(
  'comparison.c',
  'noise.c',
  'phase_pairs.c',
  'remarks.c',
  'runs.c',
  'side.c',
  'spread.c',
)
