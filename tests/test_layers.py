"""Layers, envelopes and frequencies in hertz."""

import numpy as np
import pytest
from helpers import make_video_info
from hypothesis import given, settings
from hypothesis import strategies as st
from motion_helpers import build_track, count_hertz, stack_offsets

import shakefx
from shakefx.model import ShotAnalysis
from shakefx.motion import noise

LAYER_VALUES = [{}, {"frequency": "3Hz"}, {"decay": 2}, {"frequency": "12Hz", "decay": 0.3}]
ENVELOPES = [{}, {"duration": 0.4}, {"attack": 0.5}, {"release": 0.7}, {"attack": 0.2, "duration": 1, "release": 0}]
HIT_LISTS = st.lists(
    st.builds(
        lambda frame, trauma, layer, envelope: {"time": f"{frame}f", "trauma": trauma, **layer, **envelope},
        st.integers(0, 150),
        st.sampled_from([0.2, 0.5, 1]),
        st.sampled_from(LAYER_VALUES),
        st.sampled_from(ENVELOPES),
    ),
    min_size=1,
    max_size=8,
)
CUT_LISTS = st.lists(st.integers(1, 200), max_size=3, unique=True).map(sorted)


def get_trauma(hits, *times, cuts=(), **options):
    trauma = build_track(hits, **options).with_analysis(ShotAnalysis(cuts=cuts)).evaluate_trauma()
    return [trauma[round(60 * time)] for time in times]


@settings(max_examples=60)
@given(HIT_LISTS, CUT_LISTS, st.lists(st.integers(0, 200), max_size=1))
def test_motion_is_the_sum_of_the_layers(hits, cuts, stop_frames):
    stops = [{"time": f"{frame}f", "trauma": "stop"} for frame in stop_frames]

    def evaluate_offsets(selected_hits):
        return stack_offsets(build_track(selected_hits + stops).with_analysis(ShotAnalysis(cuts=cuts)))

    def get_layer_values(hit):
        return {name: hit[name] for name in ("frequency", "decay") if name in hit}

    layers = [[hit for hit in hits if get_layer_values(hit) == values] for values in LAYER_VALUES]
    # A displacement below 0.02 px becomes 0, in each layer alone and in their sum.
    assert evaluate_offsets(hits) == pytest.approx(sum(map(evaluate_offsets, layers)), abs=0.1)


@settings(max_examples=60)
@given(HIT_LISTS, st.randoms(use_true_random=False))
def test_row_order_changes_no_motion(hits, random):
    shuffled_hits = random.sample(hits, len(hits))
    assert (stack_offsets(build_track(hits)) == stack_offsets(build_track(shuffled_hits))).all()


@settings(max_examples=40)
@given(HIT_LISTS, st.integers(0, 200), st.integers(1, 20))
def test_motion_of_a_range_equals_that_range_of_the_whole(hits, start, length):
    track = build_track(hits, handheld=1, edges="zoom")
    expected_matrices = track.all_samples.matrices[start : start + length]
    assert (track.evaluate(range(start, start + length)).matrices == expected_matrices).all()


@settings(max_examples=60)
@given(*[st.integers(1, 90)] * 3, st.floats(0.05, 1), st.sampled_from([0, 0.8, 50]))
def test_envelope_is_linear_and_independent_of_the_decay(attack_frames, hold_frames, release_frames, trauma, decay):
    corners = np.cumsum([60, attack_frames, hold_frames, release_frames])
    hit = {"time": 1, "trauma": trauma, "attack": f"{attack_frames}f", "release": f"{release_frames}f"}
    actual = build_track([hit | {"duration": f"{attack_frames + hold_frames}f"}], decay=decay).evaluate_trauma()
    assert actual == pytest.approx(np.interp(np.arange(600), corners, [0, trauma, trauma, 0]), abs=1e-9)
    assert not actual[corners[-1] :].any()


@pytest.mark.parametrize(
    ("hit", "expected_by_time"),
    [
        ({"attack": 2, "duration": 3, "release": 1}, {1: 0, 2: 0.4, 3: 0.8, 4: 0.8, 4.5: 0.4, 5: 0}),
        ({"attack": 2}, {2: 0.4, 3: 0.8, 3.5: 0.4, 4: 0}),
        ({"release": 4}, {1: 0.8, 3: 0.4, 5: 0}),
        ({"attack": 0, "release": 0}, {1: 0.8, 1.5: 0.4}),
        ({"attack": "50%", "duration": 4}, {2: 0.4, 4: 0.8}),
        ({"trauma": "buildup", "time": 1.1, "duration": 2.2}, {1.1: 0, 2.2: 0.25, 3.3: 0}),
        ({"trauma": "rumble", "duration": 0.3}, {1.3: 0.55, 2.3: 0}),
        ({"trauma": "rumble", "attack": 4}, {3: 0.275, 5: 0.55, 6: 0}),
    ],
)
def test_envelope_values(hit, expected_by_time):
    actual = get_trauma([{"time": 1, "trauma": 0.8} | hit], *expected_by_time)
    assert actual == pytest.approx(list(expected_by_time.values()))


def test_cut_ends_an_envelope_only_after_its_duration_and_a_stop_ends_it_at_once():
    hit = {"time": 1, "trauma": 0.8, "attack": 2, "release": 2, "frequency": "3Hz"}
    assert get_trauma([hit], 2, 3.5, 4, cuts=[120, 240]) == pytest.approx([0.4, 0.6, 0])
    assert get_trauma([hit, "2=stop"], 1.5, 2) == pytest.approx([0.2, 0])


def test_hit_that_fades_in_gets_no_kick_and_does_not_restart_the_noise():
    hits = ["0=1", {"time": 0.5, "trauma": "buildup"}]
    before, after = (stack_offsets(build_track(some, preset="punchy"))[:, :31] for some in (hits[:1], hits))
    assert (before == after).all()


def test_hit_that_sets_the_default_values_shares_the_base_layer():
    track = build_track(["1=0.5", {"time": 1.2, "trauma": 0.5, "decay": 0.8, "frequency": 0.5}, "2=rumble"])
    assert [(layer.name, len(layer.events)) for layer in track.layers] == [("base", 2), ("4Hz", 1)]


@pytest.mark.parametrize("hertz", [2, 12, 25])
def test_frequency_in_hertz_is_half_the_zero_crossing_rate(hertz):
    video_info = make_video_info(fps=240, seconds=120)
    hit = {"time": 0, "trauma": 1, "duration": 120}
    for track in (
        build_track([hit], video_info, frequency=f"{hertz}Hz"),
        build_track([hit | {"frequency": f"{hertz} hz"}], video_info),
    ):
        assert count_hertz(track) == pytest.approx(hertz, rel=0.07)


def test_cost_of_noise_does_not_grow_with_layers_times_frames(monkeypatch):
    hits = [{"time": f"{index}f", "trauma": 0.1, "decay": 1 + index / 1000} for index in range(500)]
    track = build_track(hits)
    sample_counts = []
    evaluate = noise.SimplexNoise.evaluate

    def count_samples(self, channel_index, x):
        sample_counts.append(x.size)
        return evaluate(self, channel_index, x)

    monkeypatch.setattr(noise.SimplexNoise, "evaluate", count_samples)
    assert track.all_samples.is_modified[:500].all()
    assert len(track.layers) == 500
    assert len(sample_counts) == 3
    assert max(sample_counts) <= 6 * 500  # Each hit lasts at most six frames.


@pytest.mark.parametrize("options", [{"intensity": 0}, {"intensity": 0, "handheld": 1}])
def test_zero_intensity_covers_every_layer(options):
    assert not build_track(["1=rumble", "2=stomp", "3=handheld"], **options).summary.is_modified.any()


def test_zoomed_edges_and_pixel_art_cover_every_layer():
    hits = ["1=1", "1=stomp", "1=rumble", "1=handheld"]
    matrices = build_track(hits, edges="zoom").all_samples.matrices
    corners = np.linalg.inv(matrices) @ [[0, 1920, 0, 1920], [0, 0, 1080, 1080], [1, 1, 1, 1]]
    assert (corners[:, :2] > -1e-6).all()
    assert (corners[:, :2] < np.array([[1920], [1080]]) + 1e-6).all()
    offsets = stack_offsets(build_track(hits, preset="pixel"))
    assert offsets[:2].any()
    assert not (offsets[:2] % 4).any()
    assert not offsets[2:].any()


def test_new_kinds_have_their_character():
    def build_long_track(kind):
        return build_track([{"time": 0, "trauma": kind, "duration": 10}])

    hertz = {kind: count_hertz(build_long_track(kind)) for kind in ("handheld", "stomp", "rumble", "heavy", "engine")}
    assert list(hertz) == sorted(hertz, key=hertz.get)
    stomp_x, stomp_y = np.abs(stack_offsets(build_long_track("stomp"))[:2]).max(axis=1)
    assert stomp_y > 10 * stomp_x


def test_label_selects_a_new_kind_only_explicitly(clip):
    rows = ["0,,Rumble", "0.5,,engine room", "1,,heavy stomp", "1.5,,boss kind:rumble", "2,Rumble,"]
    clip.with_suffix(".csv").write_text("\n".join(["time,kind,label", *rows]))
    table = shakefx.track(clip)
    assert [event.trauma for event in table.events] == [0.4, 0.4, 0.4, 0.55, 0.55]
    (warning,) = table.warnings
    assert "line 2: the label 'Rumble' gets the default trauma" in warning


@pytest.mark.parametrize(
    ("row", "expected_message"),
    [
        ("1,0.5,fast,,,,", "frequency: 'fast' is not a frequency"),
        ("1,0.5,12,,,,", "For hertz, write 12Hz"),
        ("1,0.5,,-1,,,", "decay: -1 is outside"),
        ("1,0.5,,,-1,,", "attack: -1 is negative"),
        ("1,0.5,,,2,1,", "the attack of 2 s exceeds the duration of 1 s"),
        ("1,0.5,,,50%,,", "needs a duration"),
        ("1,0.5,,,,,soon", "release:"),
    ],
)
def test_invalid_value_is_reported_with_its_line(cli, clip, row, expected_message):
    clip.with_suffix(".csv").write_text(f"time,trauma,frequency,decay,attack,duration,release\n0,1\n{row}\n")
    cli("track", clip).assert_stderr_contains(1, "line 3", expected_message)


def test_warnings_name_the_frequency_limit_and_the_columns_that_are_not_read(clip):
    header = "time,trauma,Frequency (Hz),attack_ms,max_offset,Power,relese,attacker"
    clip.with_suffix(".csv").write_text(f"{header}\n1,0.5,20,250,9,3,1,bot\n")
    table = shakefx.track(clip)
    assert table.events[0].attack == 0.25
    assert "Ignored columns: 'attacker'." in table.notes
    expected_texts = ["'max_offset' is not read", "'Power' is not read", "Did you mean 'release'?", "at most 15 Hz"]
    for warning, text in zip(table.warnings, expected_texts, strict=True):
        assert text in warning


def test_plot_names_each_layer(clip):
    shakefx.track(clip, ["0=0.5", "1=rumble"], clip.with_suffix(".svg"))
    svg_text = clip.with_suffix(".svg").read_text()
    assert "<!-- base -->" in svg_text
    assert "<!-- 4Hz -->" in svg_text


def test_kind_with_a_trauma_keeps_its_other_cells(clip):
    (plain_event,) = shakefx.track(clip, ["1=explosion"]).events
    (event,) = shakefx.track(clip, ["1=explosion:0.5"]).events
    assert plain_event.trauma != 0.5
    assert event == plain_event._replace(trauma=0.5)
