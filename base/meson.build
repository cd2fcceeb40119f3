engine_sources += files(
  'buffer.c',
  'map.c',
  'scratch.c',
  'text.c',
  'units.c',
)
