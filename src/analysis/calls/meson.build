sources += files(
  'call_graph.c',
  'call_paths.c',
  'call_tally.c',
  'path_shares.c',
  'routes.c',
  'transfers.c',
)
