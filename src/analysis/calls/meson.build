sources += files(
  'call_graph.c',
  'call_paths.c',
  'call_tally.c',
  'function_parts.c',
  'job_entries.c',
  'path_shares.c',
  'routes.c',
  'transfers.c',
)
