runtime_sources += files(
  'intervals.c',
  'resume.c',
  'signal_actions.c',
  'tiers.c',
)
runtime_headers += files(
  'intervals.h',
  'resume.h',
  'signal_actions.h',
  'tiers.h',
)
