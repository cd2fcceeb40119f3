engine_sources += files(
  'collector.c',
  'format.c',
  'log_blocks.c',
  'log_file.c',
  'merge.c',
  'native_threads.c',
  'ring_clock.c',
  'ring_reader.c',
  'ring_source.c',
  'stream.c',
)
