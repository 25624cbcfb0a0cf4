runtime_sources += files(
  'edges.c',
  'intervals.c',
  'paths.c',
  'resume.c',
  'signal_actions.c',
  'tiers.c',
)
runtime_headers += files(
  'edges.h',
  'intervals.h',
  'paths.h',
  'resume.h',
  'signal_actions.h',
  'tiers.h',
)
