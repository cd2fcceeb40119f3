project(
  'evtap',
  'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=0.61',
  default_options: [
    'c_std=gnu11',
    'cpp_std=c++11',
    'buildtype=debugoptimized',
    'warning_level=2',
    'b_lundef=false',
    # Without dpkg-dev, meson would pick lib64, where Debian's loader does not look.
    'libdir=lib',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DEVTAP_VERSION="@0@"'.format(meson.project_version()),
  '-fvisibility=hidden',
  '-ffunction-sections',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wno-missing-field-initializers',
  '-Wno-psabi',
  language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')
if get_option('b_sanitize') == 'thread'
  add_project_arguments('-DTHREAD_SANITIZER', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-recover=all', language: 'c')
endif

includes = include_directories('.', 'include')
# Only liburcu's inline parts are used, so nothing links to it.
urcu = dependency('liburcu', version: '>=0.13').partial_dependency(compile_args: true)
glibc_baseline = declare_dependency(
  compile_args: '--include=base/glibc_baseline.h',
  include_directories: includes,
)
system_deps = [dependency('threads'), cc.find_library('m'), cc.find_library('dl'), urcu, glibc_baseline]

# Each folder adds its files. No folder includes from one that comes after it.
engine_sources = []
# These are only for the command. base/library.h explains the last two.
command_sources = []
command_deps = []
library_headers = []
library_deps = []
subdir('base')
subdir('include')
subdir('runtime')
subdir('eventlog')
subdir('collector')
subdir('snapshot')
subdir('analyzer')
subdir('report')
subdir('live')

engine = declare_dependency(
  link_with: static_library(
    'engine',
    engine_sources,
    include_directories: includes,
    dependencies: system_deps,
    pic: true,
  ),
  include_directories: includes,
  dependencies: system_deps,
)

subdir('preload')
subdir('cli')
subdir('lttng')
subdir('man')

install_data('report/prometheus/alerts.yml', install_dir: get_option('datadir') / 'evtap')
install_subdir('docs', strip_directory: true, install_dir: get_option('datadir') / 'doc/evtap')

if get_option('tests')
  add_languages('cpp', native: false)
  subdir('examples')
  subdir('tests')
  subdir('bench')
endif
