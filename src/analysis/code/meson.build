sources += files(
  'block.c',
  'code.c',
  'code_cache.c',
  'exact_columns.c',
  'flow_graph.c',
  'loops.c',
  'skid.c',
  'skid_weights.c',
  'source_position.c',
  'spin_finder.c',
)
