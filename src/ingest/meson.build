sources += files(
  'executed.c',
  'functions.c',
  'generations.c',
  'ingest.c',
  'locations.c',
  'sources.c',
  'stacks.c',
  'stacks_recovery.c',
  'stacks_witness.c',
  'tasks.c',
)
