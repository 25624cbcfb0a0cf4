sources += files(
  'functions.c',
  'ingest.c',
  'locations.c',
  'sources.c',
  'tasks.c',
)
