# Each NAME.ini or NAME.txt is compiled in as the string ct_data_NAME.
embed = generator(
  find_program('../scripts/embed'),
  arguments: ['@BASENAME@', '@INPUT@'],
  output: '@BASENAME@.c',
  capture: true,
)
data_sources = embed.process(
  'aarch64.txt',
  'categories.ini',
  'cpus.ini',
  'equivalents.ini',
  'events.ini',
  'explanations.ini',
  'metrics.ini',
  'pmus.ini',
)
