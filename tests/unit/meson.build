cmocka = dependency('cmocka')

unit_tests = [
  'rings',
  'buckets',
  'chart',
  'ghc_source',
  'mailbox',
  'merge',
  'packing',
  'rolling',
  'session',
  'settings',
  'snapshot_merge',
  'text',
  'units',
]

foreach name : unit_tests
  test(name, executable(name, name + '.c', dependencies: [engine, cmocka]), timeout: 120)
endforeach
