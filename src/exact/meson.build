sources += files(
  'books.c',
  'code.c',
  'counters.c',
  'derived_counts.c',
  'exact.c',
  'executor.c',
  'history.c',
  'ledger.c',
  'obstacles.c',
  'roster.c',
  'shape.c',
  'shared_memory.c',
  'spaces.c',
)

if host_machine.cpu_family() == 'x86_64'
  subdir('runtime')
endif
