sources += files(
  'executed.c',
  'frames.c',
  'functions.c',
  'generations.c',
  'ingest.c',
  'locations.c',
  'sources.c',
  'stacks.c',
  'stacks_waiting.c',
  'tasks.c',
)
