runtime_sources += files(
  'edges.c',
  'intervals.c',
  'log.c',
  'markers.c',
  'paths.c',
  'resume.c',
  'signal_actions.c',
  'tiers.c',
)
runtime_headers += files(
  'edges.h',
  'intervals.h',
  'log.h',
  'markers.h',
  'paths.h',
  'resume.h',
  'signal_actions.h',
  'tiers.h',
)
