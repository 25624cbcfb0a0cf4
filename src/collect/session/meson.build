sources += files(
  'description.c',
  'markers.c',
  'outcome.c',
  'session.c',
  'sources.c',
  'supervisor.c',
  'unmeasured.c',
)
