engine_sources += files(
  'event.c',
  'format.c',
  'packing.c',
  'types.c',
  'writer.c',
)
