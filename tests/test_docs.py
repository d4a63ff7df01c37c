"""The examples in the docs run, in a copy of the samples directory."""

import dataclasses
import re
import shlex
import shutil

import pytest
from helpers import ROOT, SAMPLE, SAMPLE_HITS

from shakefx import Report, apply
from shakefx.settings.presets import OPTION_GROUPS

PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def read_examples(page, language):
    blocks = re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    return blocks


@pytest.fixture(scope="module")
def small_sample(tmp_path_factory):
    """The sample with fewer pixels and frames."""
    return apply(SAMPLE, ["0=0.01"], tmp_path_factory.mktemp("light") / SAMPLE.name, height=180, fps=30).output


@pytest.fixture(autouse=True)
def samples(tmp_path, small_sample):
    for path in (small_sample, SAMPLE_HITS):
        shutil.copy(path, tmp_path)


@pytest.mark.parametrize("page", ["README.md", "commands.md", "delivery.md", "hud.md", "images.md"])
@pytest.mark.slow(sample_step=3)
def test_console_examples_succeed(cli, page):
    for line in "".join(read_examples(page, "console")).splitlines():
        if words := shlex.split(line, comments=True):
            assert cli(*words[1:]).exit_code == 0, line


@pytest.mark.slow
def test_walkthrough_succeeds_step_by_step(cli, tmp_path):
    for language, text in re.findall(r"```(\w+)\n(.*?)```", PAGES["walkthrough.md"].read_text("utf-8"), re.DOTALL):
        if language == "console":
            for line in text.splitlines():
                assert cli(*shlex.split(line)[1:]).exit_code == 0, line
        else:
            with (tmp_path / f"clip.{language}").open("a") as file:
                file.write(text)
    assert (tmp_path / "steam.shaken.mp4").is_file()


@pytest.mark.slow
def test_readme_quick_start_writes_its_output(cli, tmp_path):
    shutil.copytree(SAMPLE.parent, tmp_path / "samples", copy_function=shutil.copy)  # Wine 8 cannot run copy2
    result = cli(*read_examples("README.md", "sh")[0].split("bin/shakefx")[1].split())
    assert (result.exit_code, (tmp_path / "samples" / "clip.shaken.mp4").is_file()) == (0, True)


@pytest.mark.parametrize(
    ("page", "language"),
    [("README.md", "csv"), ("events.md", "csv"), ("events.md", "json"), ("tuning.md", "toml"), ("delivery.md", "toml")],
)
def test_file_examples_are_read_without_warnings(cli, tmp_path, page, language):
    for text in read_examples(page, language):
        (tmp_path / f"example.{language}").write_text(text)
        hit = "1=rocket" if "rocket" in text else "1=0.5"
        flags = ["--hit", hit, "--preset"] if language == "toml" else ["--events"]
        assert cli("track", "clip.mp4", *flags, f"example.{language}")[::2] == (0, "")


def test_python_example_writes_its_outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(read_examples("python.md", "python")[0], {})
    assert all((tmp_path / name).is_file() for name in ("punchy.mp4", "hit.gif", "out/clip.shaken.mp4"))


def list_anchors(path):
    """List the anchors that GitHub generates for the headings of a Markdown file."""
    text = re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_resolve_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)", PAGES[page].read_text(encoding="utf-8")):
        relative_path, _, anchor = link.partition("#")
        target = PAGES[page].parent / relative_path if relative_path else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in list_anchors(target), link


def test_manual_names_every_option_and_report_field():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES.values())
    assert [field.name for field in dataclasses.fields(Report) if f"`{field.name}`" not in manual] == []
    assert [
        name
        for group in OPTION_GROUPS
        for name in group.get_option_specs()
        if f"`--{group.get_key(name)}" not in manual
    ] == []
