parts = [
  'os',
  'perf',
  'target',
  'usage',
  'session',
  'count',
  'ptrace',
  'sample',
  'doctor',
]
foreach part : parts
  subdir(part)
endforeach
