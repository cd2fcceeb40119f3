engine_sources += files(
  'call_stacks.c',
  'emit.c',
  'functions.c',
  'haskell_thread.c',
  'members.c',
  'rings.c',
  'sites.c',
  'stacks/capture.c',
  'stacks/haskell_stack.c',
  'stacks/own_memory.c',
  'stacks/sampling.c',
  'stacks/signal.c',
  'traffic/children.c',
  'traffic/connection.c',
  'traffic/descriptors.c',
  'traffic/emit_note.c',
  'traffic/http.c',
  'traffic/postgres.c',
  'traffic/redis.c',
  'tsc.c',
)

# Only for the library: these stand in for libc's.
hook_sources = files('calls.c')
