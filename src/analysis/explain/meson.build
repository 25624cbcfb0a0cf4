sources += files(
  'entry_table.c',
  'glossary.c',
)
