engine_sources += files(
  'settings.c',
)
