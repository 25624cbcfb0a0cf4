sources += files(
  'channel.c',
  'command_search.c',
  'logs.c',
  'region_names.c',
  'tree.c',
)

subdir('agent')
