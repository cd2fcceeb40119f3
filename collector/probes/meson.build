bpf = get_option('bpf').require(
  host_machine.cpu_family() == 'x86_64',
  error_message: 'probes need x86-64',
)
clang = find_program('clang', required: bpf)
probe_deps = [
  dependency('libbpf', version: '>=1.0', required: bpf),
  dependency('libelf', required: bpf),
  dependency('libdw', required: bpf),
  cc.find_library('Zydis', has_headers: 'Zydis/Disassembler.h', required: bpf),
]
demangler = cc.find_library('supc++', required: bpf) # a static library
has_probes = clang.found() and demangler.found()
foreach needed : probe_deps
  has_probes = has_probes and needed.found()
endforeach

if not has_probes
  subdir_done()
endif

# With the BPF target, clang does not search the multiarch folder for <asm/...>.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
foreach name, header : {'kernel': 'abi.h', 'stack_copier': 'stack_copier.h'}
  bpf_object = custom_target(
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depend_files: files(header, 'kernel_types.h', '../../runtime/stacks/haskell_layout.h'),
    command: [
      clang,
      ['-target', 'bpf', '-O2', '-g', '-Wall', get_option('werror') ? '-Werror' : []],
      '-fdebug-prefix-map=@SOURCE_ROOT@=.',
      ['-I', '@SOURCE_ROOT@', '-idirafter', '/usr/include' / multiarch],
      ['-I', probe_deps[0].get_variable('includedir')],
      ['-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
  command_sources += custom_target(
    input: bpf_object,
    output: name + '_object.h',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
endforeach

command_sources += [
  files('cost.c', 'exits.c', 'family.c', 'image.c', 'kernel.c', 'matcher.c', 'notices.c'),
  files('functions.c', 'naming.c', 'operands.c', 'pairs.c', 'places.c', 'source.c', 'uprobes.c'),
  files('copied_stack.c', 'stack_source.c', 'values.c'),
]
command_deps += demangler
library_headers += 'collector/probes/libraries.h'
library_deps += probe_deps
