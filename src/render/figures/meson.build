sources += files(
  'flame_figure.c',
  'lettering.c',
  'mix_figure.c',
  'plot.c',
  'series.c',
  'svg.c',
  'timeline_figure.c',
)
