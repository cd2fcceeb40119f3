if not meson.can_run_host_binaries()
  warning('the manual pages are left out, as the program that makes them cannot run here')
  subdir_done()
endif

fill = executable('fill', 'fill.c', link_with: commands, dependencies: engine)

foreach page : ['evtap.1', 'evtap.3', 'libevtap.7']
  custom_target(
    input: page + '.in',
    output: page,
    command: fill,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach
