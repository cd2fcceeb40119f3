executable(
  'steps',
  'interrupts.c',
  'processes.c',
  'sandboxes.c',
  'seccomp.c',
  'sockets.c',
  'steps.c',
  include_directories: includes,
  dependencies: system_deps,
)
executable('own_allocator', 'own_allocator.c', include_directories: includes, dependencies: system_deps)
shared_module('later_sockets', 'later_sockets.c', dependencies: system_deps)
shared_module('call_spans', 'call_spans.c', include_directories: includes, dependencies: system_deps)
