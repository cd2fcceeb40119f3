engine_sources += files(
  'describe.c',
  'json.c',
  'table.c',
  'totals.c',
)
