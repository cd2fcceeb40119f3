engine_sources += files(
  'event.c',
  'format.c',
  'format_own.c',
  'packing.c',
  'writer.c',
)
