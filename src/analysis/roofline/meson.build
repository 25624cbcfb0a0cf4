sources += files(
  'arithmetic.c',
  'bounds.c',
  'ceiling_table.c',
  'chart.c',
  'conclusion.c',
  'roofline.c',
  'rows.c',
  'sources.c',
)
