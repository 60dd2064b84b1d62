"""The manual's examples, run as written.

In a `console` block each `$ command` must succeed and print the lines under it, where `...` stands for any
text and numbers may differ a little. `python` blocks run too, and a block that opens with `# NAME.yaml` is
first saved under that name. Each page has one folder, which holds a copy of specs/. A command that needs
no shell runs in this process, which saves its start-up.
"""

import math
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)"


def matches(shown, line):
    pieces = re.split(NUMBER, " ".join(shown.split()))
    pattern = NUMBER.join(".*?".join(map(re.escape, text.split("..."))) for text in pieces[::2])
    found = re.fullmatch(pattern, " ".join(line.split()))
    pairs = zip(pieces[1::2], found.groups(), strict=True) if found else ()
    return bool(found) and all(math.isclose(float(a), float(b), rel_tol=1e-3) for a, b in pairs)


def missing(shown, printed):
    """The first line shown that was not printed in its turn."""
    lines = iter(printed.splitlines())
    wanted = [line for line in shown.splitlines() if line.strip() not in ("", "...")]
    return next((one for one in wanted if not any(matches(one, line) for line in lines)), None)


def test_the_comparison_can_fail():
    assert missing("gap  0.2\n...\nsteps ... 8", "gap 0.20001\nbeta\nsteps to mix 8") is None
    assert missing("gap 0.2", "gap 0.21") == "gap 0.2"
    assert missing("b\na", "a\nb") == "a"


def run(command, mcbound):
    """The command's exit status, and all that it printed."""
    if plain := re.fullmatch(r"mcbound ([\w ,./=-]+)", command):
        result = mcbound(plain[1])
        return result.exit_code, result.output
    shell = subprocess.run(["bash", "-c", f"exec 2>&1; {command}"], stdout=subprocess.PIPE, text=True)
    return shell.returncode, shell.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name)
def test_examples(page, mcbound):
    shutil.copytree(ROOT / "specs", "specs")
    names = {}
    for language, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file := re.match(r"# ([\w-]+\.(?:yaml|csv))\n", body):
            Path(file[1]).write_text(body if language == "yaml" else body[file.end() :], encoding="utf-8")
        elif language == "python":
            exec(body, names)
        elif language == "console":
            for example in re.split(r"^\$ ", body.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                command, _, shown = example.partition("\n")
                status, printed = run(command, mcbound)
                assert (status, missing(shown, printed)) == (0, None), f"$ {command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], file


def test_a_shell_script_drives_the_installed_command():
    script = subprocess.run(["bash", Path(__file__).parent / "end_to_end.sh"], capture_output=True, text=True)
    assert script.returncode == 0, script.stderr
