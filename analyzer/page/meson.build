engine_sources += files(
  'fan_out.c',
  'frame.c',
  'packed.c',
  'page.c',
  'trace_filter.c',
)

web_sources = files(
  'web/data.js',
  'web/dom.js',
  'web/format.js',
  'web/header.js',
  'web/main.js',
  'web/page.css',
  'web/state.js',
  'web/table.js',
  'web/theme.js',
  'web/time_axis.js',
  'web/time_chart.js',
  'web/views.js',
)

engine_sources += custom_target(
  input: web_sources,
  output: 'page_assets.c',
  command: [find_program('embed.sh'), '@INPUT@'],
  capture: true,
)
