command_sources += files(
  'budget.c',
  'job.c',
  'program.c',
  'standby.c',
)
