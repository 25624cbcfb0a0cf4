sources += files(
  'finder.c',
  'label.c',
  'sequence.c',
  'signature.c',
  'spin.c',
)
