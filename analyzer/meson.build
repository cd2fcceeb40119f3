subdir('report')
