sources += files(
  'annotation.c',
  'grid.c',
  'json.c',
  'margin.c',
  'outline.c',
  'prose.c',
  'table.c',
  'text.c',
  'timeline.c',
)
