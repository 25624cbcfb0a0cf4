sources += files(
  'buckets.c',
  'contexts.c',
  'native_clock.c',
  'own_time.c',
  'phase_map.c',
  'phase_shares.c',
  'tally.c',
  'time_split.c',
  'time_use.c',
  'tracks.c',
)
