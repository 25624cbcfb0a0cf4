sources += files(
  'code.c',
  'counters.c',
  'exact.c',
  'obstacles.c',
  'roster.c',
  'shape.c',
  'shared_file.c',
)

if host_machine.cpu_family() == 'x86_64'
  subdir('runtime')
endif
