cli_sources = files(
  'command.c',
  'list.c',
  'main.c',
  'processes.c',
  'save.c',
  'snapshot.c',
  'target/log.c',
  'target/process.c',
  'target/target.c',
  'totals.c',
)

evtap = executable('evtap', cli_sources, dependencies: engine, install: true)
