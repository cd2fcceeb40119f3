engine_sources += files(
  'buffer.c',
)
