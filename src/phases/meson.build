sources += files(
  'clusterer.c',
  'finder.c',
  'label.c',
  'routines.c',
  'sequence.c',
  'signature.c',
  'spin.c',
)
