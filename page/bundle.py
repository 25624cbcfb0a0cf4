"""Joins the page's files into one, and writes it as C: bundle.py INDEX.html OUT.c OUT.d

Each module becomes a function that returns its exports. That takes only two forms of the syntax, which eslint
enforces: `import {a, b} from './x.js';` and `export` before a function or const.
"""
import base64
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r"^import (\{[^}]*\}) from '([^']+)';$", re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?function\*? |const )(\w+)", re.MULTILINE)
# Indentation, and comments that have their lines to themselves. No string in the sources spans lines.
UNNEEDED = re.compile(r"^ *(?://.*|/\*(?:(?!\*/)[\s\S])*\*/)?\n|^ +", re.MULTILINE)
STYLE = re.compile(r'<link rel="stylesheet" href="([^"]+)">\n')
SCRIPT = re.compile(r'<script type="module" src="([^"]+)"></script>')


def add_module(path: Path, modules: dict[Path, str]) -> str:
    """Adds a module after those that it imports, and gives the name of the constant that holds it."""
    path = path.resolve()
    name = f"{path.parent.name}_{path.stem}"
    if path not in modules:
        text = IMPORT.sub(lambda found: f"const {found[1]} = {add_module(path.parent / found[2], modules)};",
                          path.read_text(encoding="utf-8"))
        exports = ", ".join(found[2] for found in EXPORT.finditer(text))
        body = EXPORT.sub(r"\1\2", text)
        modules[path] = f"const {name} = (() => {{\n{body}return {{{exports}}};\n}})();\n"
    return name


def digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def c_string(name: str, text: str) -> str:
    return f"const unsigned char {name}[] = {{{','.join(map(str, text.encode()))},0}};\n"


def main(index: Path, output: Path, dependencies: Path) -> None:
    page = index.read_text(encoding="utf-8")
    sheets = [index.parent / name for name in STYLE.findall(page)]
    style = UNNEEDED.sub("", "".join(sheet.read_text(encoding="utf-8") for sheet in sheets))
    modules: dict[Path, str] = {}
    add_module(index.parent / SCRIPT.findall(page)[0], modules)
    script = UNNEEDED.sub("", "".join(modules.values()))

    page = page.replace("{{style}}", digest(style)).replace("{{script}}", digest(script))
    before, after = STYLE.sub("", page).split("{{profile}}")
    before = before.replace("</head>", f"<style>{style}</style>\n</head>")
    after = SCRIPT.sub(lambda _: f'<script type="module">{script}</script>', after)
    output.write_text(c_string("ct_page_start", before) + c_string("ct_page_end", after))
    inputs = " ".join(str(path).replace(" ", "\\ ") for path in [*sheets, *modules])
    dependencies.write_text(f"{output}: {inputs}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
