sources += files(
  'results.c',
  'table.c',
  'table_sort.c',
)
sources += files(
  'code.c',
  'evidence.c',
  'flow_graph.c',
  'skid.c',
)
