engine_sources += files(
  'bell.c',
  'buffer.c',
  'file.c',
  'map.c',
  'parse.c',
  'proc.c',
  'scratch.c',
  'text.c',
  'thread.c',
  'units.c',
  'utf8_locale.c',
)
