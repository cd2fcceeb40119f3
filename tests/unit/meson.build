cmocka = dependency('cmocka')

unit_tests = [
  'rings',
  'buckets',
  'chart',
  'flight',
  'ghc_source',
  'histogram',
  'http',
  'identity',
  'mailbox',
  'map',
  'merge',
  'packing',
  'request_names',
  'rolling',
  'runs',
  'session',
  'settings',
  'snapshot_merge',
  'sorter',
  'sql',
  'stacks',
  'text',
  'trend_fit',
  'units',
]

foreach name : unit_tests
  test(name, executable(name, name + '.c', dependencies: [engine, cmocka]), timeout: 120)
endforeach

stand_in_sources = ['libc_stand_ins.c', '../../preload/libm.c']
test('libc_stand_ins', executable('libc_stand_ins', stand_in_sources, dependencies: [engine, cmocka]))

# The script parser is part of the command, not of the engine.
script_deps = [engine, cmocka, dependency('libpcre2-8')]
test('script', executable('script', 'script.c', link_with: commands, dependencies: script_deps))

# So is the reader of saved totals. This test also reads the manual and a file of cases.
figures_test = executable(
  'figures',
  'figures.c',
  c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  link_with: commands,
  dependencies: [engine, cmocka],
)
test('figures', figures_test)
