engine_sources += files(
  'arguments.c',
  'event.c',
  'format.c',
  'packing.c',
  'rts_flags.c',
  'run.c',
  'types.c',
  'writer.c',
)
