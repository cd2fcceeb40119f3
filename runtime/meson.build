engine_sources += files(
  'record.c',
  'rings.c',
  'sites.c',
  'tsc.c',
)
