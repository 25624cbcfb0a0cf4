sources += files(
  'annotate.c',
  'annotation.c',
  'function_choice.c',
  'hot_spots.c',
  'listing.c',
)
