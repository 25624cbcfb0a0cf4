sources += files(
  'block_locations.c',
  'count_writer.c',
  'counter_traits.c',
  'counters.c',
  'derived_counts.c',
  'exact.c',
  'executor.c',
  'extra_counts.c',
  'file_pool.c',
  'history.c',
  'journal_reader.c',
  'mask.c',
  'native_timing.c',
  'obstacles.c',
  'path_samples.c',
  'sample_locations.c',
  'shape.c',
  'shared_memory.c',
  'sheets.c',
  'spaces.c',
  'thread_counts.c',
  'thread_regions.c',
  'threads.c',
  'translated_code.c',
  'watched_functions.c',
)

if host_machine.cpu_family() == 'x86_64'
  subdir('runtime')
endif
