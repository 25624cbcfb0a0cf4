parts = [
  'os',
  'perf',
  'target',
  'usage',
  'session',
  'count',
  'ptrace',
  'wall',
  'sample',
  'ceilings',
  'doctor',
]
foreach part : parts
  subdir(part)
endforeach
