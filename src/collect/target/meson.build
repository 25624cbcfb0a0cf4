sources += files(
  'launch.c',
  'relay.c',
  'signal_probe.c',
  'target.c',
)
