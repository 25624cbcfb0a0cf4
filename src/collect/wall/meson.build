sources += files(
  'account.c',
  'polled_account.c',
  'site.c',
  'switched_account.c',
  'time_pool.c',
  'wall_clock.c',
)
