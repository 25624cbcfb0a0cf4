sources += files(
  'drain.c',
  'feed.c',
  'hold_schedule.c',
  'plan.c',
  'ptrace_sampler.c',
  'ready_schedule.c',
  'rings.c',
  'sample_fds.c',
  'sample_loss.c',
  'sampler.c',
  'stack_sampler.c',
  'wait_watcher.c',
)
