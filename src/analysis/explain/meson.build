sources += files(
  'entry_table.c',
  'explanation.c',
  'glossary.c',
)
