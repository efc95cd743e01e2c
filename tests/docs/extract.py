"""Joins the C++ blocks of Markdown pages into one CUDA source. Usage: extract.py OUTPUT PAGE...

A block with a `main` is a whole program. The other blocks of a page are statements, each in the scope of those before
it, and may use what given.cuh declares: for all pages, or in the namespace that has the page's name.
"""

import re
import sys
from pathlib import Path

BLOCK = re.compile(r"^```(?:cpp|c\+\+|cuda)\n(.*?)^```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)

output, *pages = (Path(word) for word in sys.argv[1:])
includes = []
sections = []
for page in pages:
    text = page.read_text(encoding="utf-8")
    programs = []
    fragments = []
    for block in BLOCK.finditer(text):
        includes += INCLUDE.findall(block[1])
        line = text.count("\n", 0, block.start(1)) + 1
        code = f'\n#line {line} "{page}"\n{INCLUDE.sub("", block[1])}'
        if "int main(" in code:
            programs.append(f"namespace program_{line} {{{code}}}\n")
        else:
            fragments.append("{" + code)
    name = re.sub(r"\W", "_", page.stem.lower())
    body = "".join(fragments) + "}" * len(fragments)
    sections.append(f"namespace {name}_programs {{\n{''.join(programs)}}}\n")
    sections.append(f"namespace given::{name} {{\nvoid fragments() {{{body}}}\n}}\n")

output.write_text("\n".join([*includes, '#include "tests/docs/given.cuh"', *sections]), encoding="utf-8")
