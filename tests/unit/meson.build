cmocka = dependency('cmocka')

unit_tests = [
  'rings',
  'buckets',
  'chart',
  'flight',
  'ghc_source',
  'mailbox',
  'map',
  'merge',
  'packing',
  'rolling',
  'runs',
  'session',
  'settings',
  'snapshot_merge',
  'sorter',
  'text',
  'units',
]

foreach name : unit_tests
  test(name, executable(name, name + '.c', dependencies: [engine, cmocka]), timeout: 120)
endforeach

# The script parser is part of the command, not of the engine.
script_deps = [engine, cmocka, dependency('libpcre2-8')]
test('script', executable('script', 'script.c', link_with: commands, dependencies: script_deps))
