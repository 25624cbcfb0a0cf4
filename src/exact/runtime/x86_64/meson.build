runtime_sources += files(
  'count.c',
  'count_lanes.c',
  'emit.c',
  'fragment_code.c',
  'gates.S',
  'lookup.c',
  'recover.c',
  'region_code.c',
  'trace_code.c',
)
runtime_headers += files(
  'count.h',
  'count_lanes.h',
  'emit.h',
  'lookup.h',
  'recover.h',
  'trace_code.h',
  'translate.h',
)
