sources += files(
  'flame_figure.c',
  'lettering.c',
  'mix_figure.c',
  'plot.c',
  'roofline_figure.c',
  'series.c',
  'svg.c',
  'timeline_figure.c',
)
