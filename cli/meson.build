command_sources += script_sources + files(
  'by_attribute.c',
  'check.c',
  'command.c',
  'compression/formats.c',
  'compression/gzip_sums.c',
  'compression/unpack.c',
  'compression/write_behind.c',
  'diff.c',
  'diff/bands.c',
  'diff/compare.c',
  'diff/functions.c',
  'diff/gate.c',
  'diff/json.c',
  'diff/load.c',
  'diff/sample.c',
  'diff/print.c',
  'dump.c',
  'export.c',
  'export/conventions.c',
  'export/envelope.c',
  'export/follower.c',
  'export/key_values.c',
  'export/sender.c',
  'export/settings.c',
  'export/span_fields.c',
  'export/traces.c',
  'help.c',
  'input/builds/lens.c',
  'input/builds/ninja_import.c',
  'input/builds/ninja_log.c',
  'input/builds/templates.c',
  'input/chrome_import.c',
  'input/input.c',
  'input/progress.c',
  'input/range.c',
  'input/saved_totals.c',
  'input/sniff.c',
  'list.c',
  'members.c',
  'metrics.c',
  'metrics/exporter.c',
  'prefix_options.c',
  'notify.c',
  'on_trigger/copy.c',
  'on_trigger/folder.c',
  'on_trigger/parent.c',
  'on_trigger/runner.c',
  'on_trigger/watcher.c',
  'probe_options.c',
  'processes.c',
  'profile.c',
  'record.c',
  'report.c',
  'report/chrome_job.c',
  'report/files.c',
  'report/job.c',
  'report/page_job.c',
  'report/page_options.c',
  'run.c',
  'run/census.c',
  'run/child.c',
  'run/group_signal.c',
  'run/inspect.c',
  'run/launch.c',
  'run/outside.c',
  'run/private_log.c',
  'run/record_check.c',
  'run/relay.c',
  'run/supervise.c',
  'save.c',
  'set.c',
  'snapshot.c',
  'target/group.c',
  'target/local.c',
  'target/log.c',
  'target/merged.c',
  'target/process.c',
  'target/recording.c',
  'target/sampling.c',
  'target/selector.c',
  'target/share.c',
  'target/stream.c',
  'target/target.c',
  'suggest.c',
  'symbols_option.c',
  'text_filter.c',
  'threads.c',
  'top.c',
  'top/facts.c',
  'top/feed.c',
  'top/figures.c',
  'top/help.c',
  'top/keys.c',
  'top/meters.c',
  'top/paint.c',
  'top/pane.c',
  'top/picker.c',
  'top/screen.c',
  'top/screen_paint.c',
  'top/strip.c',
  'top/table_view.c',
  'top/table_view_paint.c',
  'top/tabs.c',
  'top/terminal.c',
  'top/view.c',
  'top/views/callers.c',
  'top/views/caps.c',
  'top/views/categories.c',
  'top/views/counters.c',
  'top/views/findings.c',
  'top/views/functions.c',
  'top/views/gc.c',
  'top/views/inside.c',
  'top/views/instances.c',
  'top/views/leads.c',
  'top/views/marks.c',
  'top/views/spans.c',
  'top/views/threads.c',
  'top/views/trends.c',
  'top/views/waits.c',
  'top/views/workers.c',
  'top/watch.c',
  'totals.c',
)

command_sources += has_probes ? files('probes/listing.c', 'probes/own_spans.c', 'probes/probes.c', 'probes/sampled.c') : files('probes/absent.c')
library_headers += 'cli/metrics/microhttpd.h'
library_deps += dependency('libmicrohttpd')

export_deps = [
  dependency('libcurl', required: get_option('export')),
  dependency('zlib', required: get_option('export')),
]
if export_deps[0].found() and export_deps[1].found()
  command_sources += files('export/http.c')
  library_headers += 'cli/export/libraries.h'
  library_deps += export_deps
else
  command_sources += files('export/http_absent.c')
endif

libarchive = dependency('libarchive', version: '>=3.3.3', required: false)
command_sources += files(libarchive.found() ? 'compression/codec.c' : 'compression/codec_absent.c')
if libarchive.found()
  library_headers += 'cli/compression/libarchive.h'
  library_deps += libarchive
endif

# This is linked to the libraries that the command loads on first use, and is never installed. The
# link checks that their functions exist, and gives their sonames and the .deb's dependencies.
linked_args = ['-DLIBRARY_LINKED']
foreach header : library_headers
  linked_args += '--include=' + header
endforeach
linked = shared_library(
  'linked',
  '../base/library.c',
  c_args: linked_args,
  include_directories: includes,
  dependencies: library_deps,
)
command_sources += custom_target(
  input: linked,
  output: 'sonames.c',
  command: [files('../tools/sonames'), '@INPUT@'],
  capture: true,
)
foreach library : library_deps
  command_deps += library.partial_dependency(compile_args: true, includes: true)
endforeach

# The command finds the library from its own place, so an installed tree can be moved.
libdir_from_bindir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()

# All but main(), as the manual is made from the same tables.
commands = static_library(
  'commands',
  command_sources,
  c_args: '-DLIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  dependencies: [
    engine,
    command_deps,
    dependency('libpcre2-8'),
    dependency('ncursesw'),
    dependency('yajl'),
    cc.find_library('util'),
  ],
)

evtap = executable(
  'evtap',
  'main.c',
  link_with: commands,
  dependencies: engine,
  install: true,
  install_rpath: get_option('command_rpath'),
)

install_data(
  'completion.bash',
  rename: 'evtap',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
