sources += files(
  'capacity.c',
  'model.c',
  'pmu_formats.c',
  'store.c',
)
