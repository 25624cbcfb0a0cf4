runtime_sources += files(
  'contexts.c',
  'journal.c',
  'memory.c',
  'pool.c',
  'pool_file.c',
  'sort.c',
  'system.c',
  'watched_calls.c',
)
runtime_headers += files(
  'context.h',
  'contexts.h',
  'journal.h',
  'memory.h',
  'pool.h',
  'pool_file.h',
  'sort.h',
  'system.h',
  'watched_calls.h',
)
