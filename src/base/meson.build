libraries += [
  dependency('glib-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('dl'),
  dependency('threads'),
  cc.find_library('m'),
]
sources += data_sources
sources += files(
  'brief_name.c',
  'cursor.c',
  'data.c',
  'error.c',
  'file.c',
  'lazy.c',
  'memory.c',
  'notes.c',
  'number.c',
  'numbering.c',
  'order.c',
  'parallel.c',
  'proc.c',
  'step.c',
  'suggest.c',
  'text.c',
  'thread.c',
)
