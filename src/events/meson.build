# libpfm4 and libarchive are loaded when they are needed (see base/lazy.h), so only their headers are used here.
libraries += [
  dependency('jansson', include_type: 'system'),
  dependency('libarchive', include_type: 'system').partial_dependency(compile_args: true, includes: true),
]
sources += files(
  'entry.c',
  'generic.c',
  'spec.c',
)

parts = [
  'syntax',
  'models',
  'host',
  'kernel_tables',
  'catalogue',
  'resolve',
  'schedule',
  'analyses',
]
foreach part : parts
  subdir(part)
endforeach
