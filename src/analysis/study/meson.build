sources += files(
  'advice.c',
  'close_up.c',
  'phase_table.c',
  'study.c',
)
