executable('host', 'host.c', include_directories: includes, dependencies: system_deps)
shared_module('slow_locale', 'slow_locale.c', dependencies: system_deps)
executable('native', 'native.c', include_directories: includes, dependencies: system_deps)
executable('late_runtime', 'late_runtime.c', include_directories: includes, dependencies: system_deps)
shared_module('later_preload', 'later_preload.c', dependencies: system_deps)
executable('lookalike', 'lookalike.c')
shared_module('plain_ssl', 'plain_ssl.c')
shared_module('no_peeking', 'no_peeking.c', include_directories: includes)
executable('states', 'states.cpp', include_directories: includes, dependencies: system_deps, override_options: 'cpp_std=c++20')
executable('parrot', 'parrot.c', include_directories: includes, dependencies: system_deps)
executable('planted', 'planted.c', include_directories: includes, dependencies: system_deps)
executable('prefork', 'prefork.c', include_directories: includes, dependencies: system_deps)
# No frame pointers, and every call is one.
unwound_args = ['-O2', '-fomit-frame-pointer', '-fno-optimize-sibling-calls']
executable('unwound', 'unwound.cpp', cpp_args: unwound_args, dependencies: system_deps, override_options: 'b_sanitize=none')
shared_module('unwound_plugin', 'unwound_plugin.c', c_args: unwound_args, override_options: 'b_sanitize=none')
if has_probes and cc.has_header('sys/sdt.h')
  shared_module('old_kernel', 'old_kernel.c', dependencies: system_deps, override_options: 'b_sanitize=none')
  executable('probed', 'probed.cpp', dependencies: system_deps, pie: true, override_options: 'b_sanitize=none')
  executable('valued', 'valued.c', dependencies: system_deps, pie: true, override_options: 'b_sanitize=none')
endif
subdir('hosts')
executable('attributes', 'attributes.c', include_directories: includes)
executable('moving_code', 'moving_code.c', dependencies: system_deps, override_options: 'b_sanitize=none')
foreach name : ['in_first', 'in_second']
  shared_module(name, 'moving_code.c', c_args: '-DPLUGIN=' + name, override_options: 'b_sanitize=none')
endforeach
