sources += files(
  'resolve.c',
  'settings.c',
  'spec_builder.c',
  'spec_list.c',
  'vendor.c',
)
