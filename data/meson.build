# Each NAME.ini is compiled in as the string ct_data_NAME; src/events/data.h declares them.
embed = generator(
  find_program('../scripts/embed'),
  arguments: ['@BASENAME@', '@INPUT@'],
  output: '@BASENAME@.c',
  capture: true,
)
data_sources = embed.process(
  'categories.ini',
  'cpus.ini',
  'equivalents.ini',
  'events.ini',
  'explanations.ini',
  'metrics.ini',
  'pmus.ini',
)
