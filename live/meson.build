engine_sources += files(
  'admission.c',
  'client.c',
  'finder.c',
  'server.c',
  'session.c',
  'settings.c',
  'snapshot_files.c',
  'writer.c',
)
