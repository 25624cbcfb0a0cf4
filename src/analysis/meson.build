sources += files(
  'results.c',
  'table.c',
  'table_sort.c',
)
