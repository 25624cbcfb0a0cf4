sources += files(
  'axis.c',
  'results.c',
  'table.c',
  'table_sort.c',
)

parts = [
  'code',
  'runs',
  'tally',
  'calls',
  'phases',
  'columns',
  'verdicts',
  'parallel',
  'query',
  'loops',
  'roofline',
  'annotate',
  'diff',
  'study',
  'explain',
  'page',
]
foreach part : parts
  subdir(part)
endforeach
