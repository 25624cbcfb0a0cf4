sources += files(
  'description.c',
  'outcome.c',
  'session.c',
  'sources.c',
  'supervisor.c',
  'unmeasured.c',
)
