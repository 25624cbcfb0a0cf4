runtime_sources += files(
  'allocations.c',
  'bursts.c',
  'caches.c',
  'data_map.c',
  'misses.c',
  'simulation.c',
  'streams.c',
)
runtime_headers += files(
  'allocations.h',
  'bursts.h',
  'caches.h',
  'data_map.h',
  'misses.h',
  'simulation.h',
  'streams.h',
  'vectors.h',
)
