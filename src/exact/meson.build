sources += files(
  'count_writer.c',
  'counter_traits.c',
  'counters.c',
  'derived_counts.c',
  'exact.c',
  'executor.c',
  'extra_counts.c',
  'history.c',
  'mask.c',
  'native_timing.c',
  'obstacles.c',
  'path_samples.c',
  'shape.c',
  'shared_memory.c',
  'spaces.c',
  'thread_counts.c',
  'threads.c',
  'translated_code.c',
)

if host_machine.cpu_family() == 'x86_64'
  subdir('runtime')
endif
