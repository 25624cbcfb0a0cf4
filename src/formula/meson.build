sources += files(
  'evaluate.c',
  'parse.c',
  'token.c',
)
