engine_sources += files(
  'buffer.c',
  'text.c',
  'units.c',
)
