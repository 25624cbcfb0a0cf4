sources += files(
  'clusterer.c',
  'finder.c',
  'label.c',
  'sequence.c',
  'signature.c',
  'spin.c',
)
