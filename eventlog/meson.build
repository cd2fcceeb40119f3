engine_sources += files(
  'arguments.c',
  'event.c',
  'format.c',
  'packing.c',
  'run.c',
  'types.c',
  'writer.c',
)
