command_sources += files(
  'activity.c',
  'call_graph.c',
  'equivalent.c',
  'layout.c',
  'line.c',
  'lists.c',
  'project.c',
  'view.c',
)
