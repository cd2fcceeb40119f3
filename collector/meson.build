engine_sources += files(
  'format.c',
  'log_blocks.c',
  'log_file.c',
  'merge.c',
  'stream.c',
)
