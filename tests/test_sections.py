"""Sections of a video's settings file."""

import tomllib

import pytest
from helpers import compute_checksums

import shakefx
from shakefx.editor.settings_file import SettingsFile
from shakefx.project.batch_manifest import compute_recipe_digest
from shakefx.project.project import open_project
from shakefx.settings.presets import load_builtin_presets

HITS = ["0.2=0.3", "1.1=explosion", "2.5=0.3"]
LOSSLESS = shakefx.Encoding("lossless")


def write_settings(clip, text):
    clip.with_suffix(".toml").write_text(text)


def get_x(clip, hits=HITS, **options):
    return shakefx.track(clip, hits, settings=shakefx.load_settings(**options)).columns["x_px"]


@pytest.mark.parametrize("preset", load_builtin_presets())
@pytest.mark.slow(sample_step=4)
def test_section_renders_as_its_preset_and_leaves_the_rest_alone(clip, tmp_path, preset):
    def render(name, **options):
        settings = shakefx.load_settings(**options)
        output = shakefx.apply(clip, HITS, tmp_path / f"{name}.mkv", settings=settings, encoding=LOSSLESS).output
        return compute_checksums(output)

    default_checksums = render("default")
    preset_checksums = render("preset", preset=preset)
    write_settings(clip, f'[[sections]]\nstart = "30f"\nend = 2.4\npreset = "{preset}"\n')
    checksums = render("section")
    assert checksums[:30] == default_checksums[:30]
    assert checksums[30:72] == preset_checksums[30:72]
    assert checksums[75:] == default_checksums[75:]


def test_hit_keeps_the_settings_of_the_section_in_which_it_starts(clip):
    expected_x = get_x(clip, ["0.9=1"], decay=0.5, max_offset=9, edges="zoom", max_yaw=0.1, fov=30)
    write_settings(
        clip, '[[sections]]\nend = 1\ndecay = 0.5\nmax-offset = 9\nedges = "zoom"\nmax_yaw = 0.1\nfov = 30\n'
    )
    assert get_x(clip, ["0.9=1"]) == expected_x
    assert get_x(clip, ["1=1"]) == get_x(clip, ["1=1"], preset="default")


def test_options_override_a_section_and_a_preset_replaces_it(clip):
    expected_x = get_x(clip, preset="reduced-motion")
    write_settings(clip, 'handheld = 1\n[[sections]]\nstart = 1\npreset = "punchy"\nintensity = 2\n')
    assert not any(get_x(clip, intensity=0))
    table = shakefx.track(clip, HITS, settings=shakefx.load_settings("reduced-motion"))
    assert table.columns["x_px"] == expected_x
    assert any("replaces the sections" in note for note in table.notes)


def test_drift_continues_through_a_section_unless_it_sets_its_own(clip):
    expected_x = get_x(clip, [], handheld=1)
    write_settings(clip, 'handheld = 1\n[[sections]]\nend = 1\npreset = "fps"\n[[sections]]\nstart = 2\nhandheld = 0\n')
    assert get_x(clip, []) == expected_x[:60] + [0] * 30


def test_editor_changes_act_as_if_they_were_saved_above_the_sections(clip):
    sections = '[[sections]]\nend = 1\npreset = "punchy"\n[[sections]]\nstart = 2\nblur = 90\n'
    write_settings(clip, sections)
    edits = {"preset": "subtle", "options": {"decay": "3"}, "sections": None}
    edited = SettingsFile(clip.with_suffix(".toml"), sections).build_project(open_project(clip, HITS), edits)
    write_settings(clip, f'preset = "subtle"\ndecay = 3\n{sections}')
    saved = open_project(clip, HITS)
    for project in (edited, saved):
        values = [(section.settings.decay, section.settings.effects) for section in project.settings.sections]
        assert values == [(1.3, 1.2), (3, 0.4)]


def test_dry_run_names_each_layer_and_section(cli, clip):
    write_settings(
        clip, '[[sections]]\nstart = 1\nend = 2\npreset = "punchy"\n[[sections]]\nname = "boss"\nstart = 2\n'
    )
    hits = shakefx.apply(clip, ["0=0.3", "1=0.3", "2=rumble"], dry_run=True).hits
    assert [(hit.layer, hit.section) for hit in hits] == [("base", ""), ("section 1", "1"), ("4Hz", "boss")]
    assert "boss" in cli("apply", clip, "--hit", "2=rumble", "--dry-run").stdout


def test_printed_preset_and_batch_recipe_include_the_sections(cli, clip):
    digests = set()
    for end in (2, 3):
        write_settings(clip, f'[[sections]]\nstart = 1\nend = {end}\npreset = "punchy"\ndecay = 2\n')
        digests.add(compute_recipe_digest(open_project(clip, HITS)))
    assert len(digests) == 2
    expected_x = get_x(clip)
    printed_text = cli("presets", clip.with_suffix(".toml")).stdout
    write_settings(clip, printed_text)
    assert len(tomllib.loads(printed_text)["sections"]) == 1
    assert get_x(clip) == expected_x


@pytest.mark.parametrize(
    ("text", "expected_texts"),
    [
        ("start = 0\nend = 2\n[[sections]]\nstart = 1", ["section 1 (line 1, 0 to 2)", "section 2 (line 4, 1 to the"]),
        ("start = 2\nend = 1", ["section 1 (line 1, 2 to 1) does not end after its start"]),
        ('start = 1\nend = "later"', ["line 3: section 1: end:"]),
        ("start = 1\n\ndecay = -1", ["line 4: section 1: decay: -1 is outside"]),
        ('preset = "punchi"', ["line 2", "Did you mean 'punchy'"]),
        ('area = "full"', ["line 2", "applies to the whole video"]),
        ("decai = 1", ["line 2", "Did you mean 'decay'"]),
        ('preset = "clip.toml"', ["inherits from itself"]),
        ('preset = "cinematic"\npixel-art = 2', ["section 1 (line 1", "moves by whole pixels"]),
        ('[kinds.rocket]\ntrauma = 1\nmax-roll = "big"', ["line 4: kinds.rocket.max-roll"]),
    ],
)
def test_invalid_section_is_reported_with_its_line(cli, clip, text, expected_texts):
    write_settings(clip, f"[[sections]]\n{text}\n")
    cli("track", clip, "--hit", 1).assert_stderr_contains(2, *expected_texts)


def test_section_after_the_video_gets_a_warning(clip):
    write_settings(clip, "[[sections]]\nstart = 60\ndecay = 2\n")
    (warning,) = shakefx.track(clip, HITS).warnings
    assert "starts after the video" in warning
