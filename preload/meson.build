preload_sources = hook_sources + files(
  'api.c',
  'beside.c',
  'collector_main.c',
  'functions.c',
  'ghc_hooks.c',
  'ghc_runtime.c',
  'ghc_tap.c',
  'guest.c',
  'host.c',
  'libm.c',
  'log.c',
  'memory_lock.c',
  'process_hooks.c',
  'requests.c',
  'sampling.c',
  'sandbox.c',
  'socket_hooks.c',
  'spawn.c',
  'sanitizer.c',
  'ssl_hooks.c',
  'transfer_hooks.c',
  'wrapper.c',
)

# Our threads and fork handlers outlive a dlclose(), and a symbol must never be looked up for the
# first time in a signal handler or a forked child.
# The start files only prepare for a library's unloading, at two page faults for each process.
version_script = meson.current_source_dir() / 'libevtap.map'
libevtap = shared_library(
  'evtap',
  preload_sources,
  dependencies: engine,
  link_args: [
    '-Wl,--version-script=' + version_script,
    '-Wl,-z,nodelete,-z,now',
    '-nostartfiles',
    '-Wl,--entry=collector_main',
  ],
  link_depends: 'libevtap.map',
  install: true,
)

import('pkgconfig').generate(
  name: 'evtap',
  description: 'Spans for the evtap live tracer',
  libraries: ['-L${libdir}', '-levtap'],
)

includedir_from_libdir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--relative-to=' + get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('includedir'),
  check: true,
).stdout().strip()
foreach name : ['evtapConfig.cmake', 'evtapConfigVersion.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {'VERSION': meson.project_version(), 'INCLUDEDIR_FROM_LIBDIR': includedir_from_libdir},
    install_dir: get_option('libdir') / 'cmake/evtap',
  )
endforeach
