sources += files(
  'close_up.c',
  'phase_table.c',
  'study.c',
)
