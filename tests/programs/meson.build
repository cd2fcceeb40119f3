executable('host', 'host.c', include_directories: includes, dependencies: system_deps)
shared_module('stuck_disk', 'stuck_disk.c', include_directories: includes)
executable('native', 'native.c', include_directories: includes, dependencies: system_deps)
