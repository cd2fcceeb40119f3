executable(
  'fuzz',
  'commands.c',
  'drawings.c',
  'driver.c',
  'recipe.c',
  'replies.c',
  'requests.c',
  'streams.c',
  get_option('fuzz') ? [] : 'replay.c',
  link_args: get_option('fuzz') ? '-fsanitize=fuzzer' : [],
  link_with: commands,
  dependencies: [engine, dependency('ncursesw'), dependency('yajl')],
)
