runtime_sources += files(
  'cycles.c',
  'decode.c',
  'fragment.c',
  'heat.c',
  'lanes.c',
  'region.c',
  'region_counters.c',
  'region_growth.c',
  'region_layout.c',
  'region_returns.c',
  'region_unrolling.c',
)
runtime_headers += files(
  'cycles.h',
  'decode.h',
  'fragment.h',
  'heat.h',
  'lanes.h',
  'region.h',
)
