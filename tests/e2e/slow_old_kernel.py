"""The portable archive under a real old x86-64 kernel in QEMU, with and without FSGSBASE and random addresses.

    CLOCKTICK_KERNEL=vmlinuz-4.18.0 CLOCKTICK_BUSYBOX=busybox /usr/bin/python3 -m pytest tests/e2e/slow_old_kernel.py

It needs qemu-system-x86_64 and a static busybox. Without random addresses, a later kernel puts the heap of the exact
runtime where those before 5.2 always do.
"""
import os
import shlex
import shutil

import pytest

import guest
import portable
from portable import archive  # noqa: F401


@pytest.mark.parametrize("options", ["", "nofsgsbase norandmaps"])
def test_every_command(archive, tmp_path, options):  # noqa: F811
    root = tmp_path / "root"
    portable.make_root(archive, root)
    shutil.copy(os.environ["CLOCKTICK_BUSYBOX"], root / "bin/busybox")
    environment = shlex.join(f"{name}={value}" for name, value in portable.ENVIRONMENT.items())
    prefix = f"paranoid 2; as-user env -i {environment}"
    guest.write_steps({name: f"{prefix} {line}" for name, line in portable.STEPS.items()}, root)
    (root / "etc/nsswitch.conf").unlink()  # busybox itself would load what that names
    guest.run_machine(["qemu-system-x86_64", "-cpu", "max", "-kernel", os.environ["CLOCKTICK_KERNEL"],
                       "-append", f"console=ttyS0 quiet panic=-1 {options}"], root, tmp_path / "left")
    portable.check(guest.Outcome(options, tmp_path / "left"))
