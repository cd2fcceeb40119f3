lttng_ust = dependency('lttng-ust', version: '>=2.13', required: get_option('lttng'))
if lttng_ust.found()
  executable(
    'evtap-lttng',
    'module.c',
    include_directories: includes,
    dependencies: lttng_ust,
    install: true,
    install_dir: get_option('libdir') / 'evtap',
  )
endif
