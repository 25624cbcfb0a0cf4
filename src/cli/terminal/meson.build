command_sources += files(
  'busy.c',
  'messages.c',
  'terminal.c',
)
