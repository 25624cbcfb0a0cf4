command_sources = files(
  'annotate.c',
  'arguments.c',
  'commands.c',
  'doctor.c',
  'help.c',
  'main.c',
  'messages.c',
  'progress.c',
  'record.c',
  'report.c',
  'target_options.c',
  'view_options.c',
)
