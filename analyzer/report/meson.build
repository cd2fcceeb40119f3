engine_sources += files(
  'axis.c',
  'chart.c',
  'describe.c',
  'drawing.c',
  'json.c',
  'svg.c',
  'table.c',
  'totals.c',
)
