engine_sources += files(
  'client.c',
  'finder.c',
  'server.c',
  'session.c',
  'settings.c',
  'snapshot_files.c',
  'writer.c',
)
