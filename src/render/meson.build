sources += files(
  'grid.c',
  'json.c',
  'outline.c',
  'prose.c',
  'table.c',
  'text.c',
)
