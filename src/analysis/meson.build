sources += files(
  'call_path.c',
  'columns.c',
  'exact_columns.c',
  'filter.c',
  'gather.c',
  'grouping.c',
  'keys.c',
  'metrics.c',
  'query.c',
  'remarks.c',
  'results.c',
  'site.c',
  'table.c',
  'table_sort.c',
  'tally.c',
  'walk.c',
)
sources += files(
  'code.c',
  'evidence.c',
  'flow_graph.c',
  'skid.c',
)
