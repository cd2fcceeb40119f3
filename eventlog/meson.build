engine_sources += files(
  'arguments.c',
  'attributes.c',
  'event.c',
  'format.c',
  'packing.c',
  'rts_flags.c',
  'run.c',
  'system_calls.c',
  'types.c',
  'writer.c',
)
