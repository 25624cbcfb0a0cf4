sources += files(
  'session.c',
  'supervisor.c',
  'unmeasured.c',
)
