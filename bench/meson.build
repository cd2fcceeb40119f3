executable('spans', 'spans.c', dependencies: engine)
executable('spans_cxx', 'spans_cxx.cpp', include_directories: includes, dependencies: system_deps)
executable('calls', 'calls.c', c_args: '-finstrument-functions', include_directories: includes)

if lttng_ust.found()
  executable('spans_lttng', 'spans_lttng.c', include_directories: includes, dependencies: lttng_ust)
endif
executable('probes', 'probes.c', include_directories: includes)
executable('family', 'family.c', include_directories: includes, dependencies: system_deps)
executable('gate', 'gate.c', include_directories: includes)
hooks_kernel = shared_library('hooks_kernel', 'hooks_kernel.c', include_directories: includes)
executable('hooks', 'hooks.c', include_directories: includes, link_with: hooks_kernel)
shared_library('samples_shim', 'samples_shim.c', include_directories: includes, dependencies: system_deps)
