command_sources += files(
  'analysis_view.c',
  'ceilings.c',
  'dry_run.c',
  'exact_run.c',
  'measuring.c',
  'progress.c',
  'record_samples.c',
  'stat_view.c',
  'time_use.c',
)
