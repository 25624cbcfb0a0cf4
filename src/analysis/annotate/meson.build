sources += files(
  'annotate.c',
  'function_choice.c',
  'hot_spots.c',
  'listing.c',
)
