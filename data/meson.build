# Each NAME.ini or NAME.txt is compiled in as the string ct_data_NAME.
embed = generator(
  find_program('../scripts/embed'),
  arguments: ['@BASENAME@', '@INPUT@'],
  output: '@BASENAME@.c',
  capture: true,
)
data_sources = embed.process(
  'aarch64.txt',
  'allocators.ini',
  'categories.ini',
  'checks.ini',
  'cpus.ini',
  'equivalents.ini',
  'events.ini',
  'explanations.ini',
  'markers.ini',
  'metrics.ini',
  'names.ini',
  'pmus.ini',
  'routines.ini',
  'runtimes.ini',
  'waiting.ini',
)

# And each analyses/NAME.ini as ct_data_analysis_NAME.
embed_analysis = generator(
  find_program('../scripts/embed'),
  arguments: ['analysis_@BASENAME@', '@INPUT@'],
  output: 'analysis_@BASENAME@.c',
  capture: true,
)
data_sources = [
  data_sources,
  embed_analysis.process(
    'analyses/bandwidth.ini',
    'analyses/branch.ini',
    'analyses/cache.ini',
    'analyses/common.ini',
    'analyses/frontend.ini',
    'analyses/isa.ini',
    'analyses/numa.ini',
    'analyses/stalls.ini',
    'analyses/tlb.ini',
    'analyses/topdown.ini',
    'analyses/uops.ini',
  ),
]

# And each analyses/simulated/NAME.ini as ct_data_simulated_NAME.
embed_simulated = generator(
  find_program('../scripts/embed'),
  arguments: ['simulated_@BASENAME@', '@INPUT@'],
  output: 'simulated_@BASENAME@.c',
  capture: true,
)
data_sources = [
  data_sources,
  embed_simulated.process(
    'analyses/simulated/bandwidth.ini',
    'analyses/simulated/cache.ini',
    'analyses/simulated/stalls.ini',
  ),
]
