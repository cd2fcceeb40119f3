engine_sources += files(
  'activity.c',
  'join.c',
  'ledger.c',
  'row.c',
  'sorter.c',
  'spool.c',
  'watcher.c',
)
