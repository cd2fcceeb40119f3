engine_sources += files(
  'axis.c',
  'chart.c',
  'describe.c',
  'drawing.c',
  'event_line.c',
  'event_wording.c',
  'json.c',
  'json_writer.c',
  'metrics.c',
  'svg.c',
  'table.c',
  'totals.c',
)
