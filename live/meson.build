engine_sources += files(
  'admission.c',
  'client.c',
  'finder.c',
  'record_file.c',
  'recorder.c',
  'server.c',
  'session.c',
  'settings.c',
  'snapshot_files.c',
  'subscriptions.c',
  'writer.c',
)
