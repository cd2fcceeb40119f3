engine_sources += files(
  'buffer.c',
  'parse.c',
  'map.c',
  'scratch.c',
  'text.c',
  'units.c',
)
