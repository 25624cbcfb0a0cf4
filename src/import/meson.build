sources += files(
  'binaries.c',
  'import.c',
  'perf_data.c',
  'perf_events.c',
  'perf_feed.c',
  'perf_header.c',
  'perf_order.c',
  'perf_stream.c',
  'stat_line.c',
  'stat_output.c',
  'stat_runs.c',
  'stat_streams.c',
)
