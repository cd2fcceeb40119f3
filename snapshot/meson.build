engine_sources += files(
  'draft.c',
  'findings.c',
  'grouping.c',
  'histogram.c',
  'merge.c',
  'merge_axis.c',
  'merge_causes.c',
  'merge_rows.c',
  'merge_trends.c',
  'snapshot.c',
  'trend_fit.c',
)
