executable('server', 'server.c', include_directories: includes, dependencies: system_deps)
