sources += files(
  'region_names.c',
  'tree.c',
)
