sources += files(
  'channel.c',
  'itt_search.c',
  'logs.c',
  'region_names.c',
  'tree.c',
)

subdir('agent')
