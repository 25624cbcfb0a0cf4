"""Reads Callgrind's format, whether Valgrind or clocktick wrote it."""
import collections
import re
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Profile:
    """Costs are those of the first event."""
    own: collections.Counter = field(default_factory=collections.Counter)  # by function
    lines: collections.Counter = field(default_factory=collections.Counter)  # by function and line
    calls: collections.Counter = field(default_factory=collections.Counter)  # by caller, line and callee
    under: collections.Counter = field(default_factory=collections.Counter)  # likewise
    modules: dict = field(default_factory=dict)


def read(path):
    """Positions must be absolute. Of a name, what tells versions, recursions and Fortran modules apart is dropped."""
    profile, names, current, calls = Profile(), {}, {}, None
    for text in Path(path).read_text().splitlines():
        if found := re.fullmatch(r"(c?)(fn|ob)=\((\d+)\) ?(.*)", text):
            called, kind, number, name = found.groups()
            current[called + kind] = names.setdefault((kind, number), re.sub(r"@@.*|'\d+$|^.*(_MOD_|::)", "", name))
        elif text.startswith("calls="):
            calls = int(text[len("calls="):].split()[0])
        elif text[:1].isdigit():
            line, cost = map(int, [*text.split(), 0][:2])
            function = current["fn"]
            profile.modules[function] = Path(current["ob"]).name
            if calls is None:
                profile.own[function] += cost
                profile.lines[function, line] += cost
            else:
                profile.calls[function, line, current["cfn"]] += calls
                profile.under[function, line, current["cfn"]] += cost
            calls = None
    return profile
