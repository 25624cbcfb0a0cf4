sources += files(
  'doctor.c',
  'trial.c',
  'verification.c',
)
