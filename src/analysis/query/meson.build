sources += files(
  'call_path.c',
  'counterparts.c',
  'filter.c',
  'gather.c',
  'grouping.c',
  'keys.c',
  'point_values.c',
  'ranks.c',
  'run.c',
  'table_notes.c',
  'walk.c',
  'withholding.c',
)
