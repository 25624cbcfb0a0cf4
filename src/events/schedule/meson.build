sources += files(
  'schedule.c',
  'selection.c',
)
