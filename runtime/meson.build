engine_sources += files(
  'call_stacks.c',
  'emit.c',
  'functions.c',
  'haskell_thread.c',
  'members.c',
  'rings.c',
  'sites.c',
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
