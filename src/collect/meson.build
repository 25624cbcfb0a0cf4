parts = [
  'os',
  'perf',
  'target',
  'usage',
  'session',
  'count',
  'ptrace',
  'sample',
  'ceilings',
  'doctor',
]
foreach part : parts
  subdir(part)
endforeach
