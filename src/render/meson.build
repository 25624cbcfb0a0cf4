sources += files(
  'annotation.c',
  'comparison.c',
  'grid.c',
  'json.c',
  'margin.c',
  'mix.c',
  'outline.c',
  'prose.c',
  'study.c',
  'table.c',
  'text.c',
  'timeline.c',
)
