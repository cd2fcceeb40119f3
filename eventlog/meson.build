engine_sources += files(
  'event.c',
  'format.c',
  'packing.c',
  'run.c',
  'types.c',
  'writer.c',
)
