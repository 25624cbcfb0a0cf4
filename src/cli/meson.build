command_sources = files(
  'arguments.c',
  'commands.c',
  'help.c',
  'main.c',
  'messages.c',
  'view_options.c',
)
