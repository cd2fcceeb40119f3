engine_sources += files(
  'collector.c',
  'format.c',
  'log_blocks.c',
  'log_file.c',
  'merge.c',
  'stream.c',
)
