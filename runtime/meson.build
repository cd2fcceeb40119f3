engine_sources += files(
  'call_stacks.c',
  'emit.c',
  'functions.c',
  'members.c',
  'rings.c',
  'sites.c',
  'tsc.c',
)

# Only for the library: these stand in for libc's.
hook_sources = files('calls.c')
