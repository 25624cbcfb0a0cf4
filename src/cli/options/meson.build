command_sources += files(
  'earlier_export.c',
  'inputs.c',
  'output.c',
  'target_options.c',
  'view_options.c',
)
