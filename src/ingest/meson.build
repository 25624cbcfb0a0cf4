sources += files(
  'cut_samples.c',
  'executed.c',
  'frames.c',
  'functions.c',
  'generations.c',
  'ingest.c',
  'locations.c',
  'sources.c',
  'stacks.c',
  'stored_function.c',
  'tasks.c',
)
