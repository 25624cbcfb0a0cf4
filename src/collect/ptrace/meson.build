sources += files(
  'maps.c',
  'reexec.c',
  'running_threads.c',
  'stack_reader.c',
  'stop_reader.c',
  'tracee.c',
  'tracee_' + host_machine.cpu_family() + '.c',
  'tracer.c',
  'transfer.c',
  'wait_poller.c',
  'waits.c',
)
