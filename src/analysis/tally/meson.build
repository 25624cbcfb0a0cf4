sources += files(
  'buckets.c',
  'phase_map.c',
  'phase_shares.c',
  'tally.c',
  'time_split.c',
  'time_use.c',
  'tracks.c',
)
