"""Record the sound of OpenArena matches between bots, with the engine's truth. It needs openarena and xvfb-run.

Usage: python -m benchmarks.openarena_matches DIRECTORY

Each demo is played twice: as it is, and with every impact sound replaced by one impulse and every other by silence.
"""

import io
import os
import random
import subprocess
import sys
import tempfile
import wave
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.ffmpeg_baseline import FFMPEG
from benchmarks.game_sounds import DATA_DIRECTORY, GAMES, classify_sound, decode_audio
from shakefx.detectors.audio import SAMPLE_RATE

TRAINING_MAPS = (
    "aggressor", "am_galmevish", "am_lavaarena", "am_underworks", "czest1tourney", "dm4ish", "dm6ish", "fan",
    "hydronex", "kaos2", "mlca1", "oa_dm1", "oa_dm2", "oa_dm3", "oa_dm4", "oa_koth1", "oa_minia", "oa_rpg3dm2",
    "oa_shine", "sleekgrinder",
)  # fmt: skip
TEST_MAPS = (
    "ce1m7", "czest1dm", "oa_dm5", "oa_dm6", "oa_dm7", "oa_koth2", "oa_shouse", "oa_spirit3", "slimefac", "suspended",
)  # fmt: skip

_MIN_HEAVY_VOLUME = 0.995  # in the louder channel. A heavy sound from a distance counts as a light one.
_BOTS = (
    "Angelyss", "Arachna", "Ayumi", "Beret", "Gargoyle", "Grism", "Kyonshi", "Liz", "Major", "Merman", "Penguin",
    "Sarge", "Skelebot", "Sorceress", "Tony",
)  # fmt: skip
_MATCH_SECONDS = 150
_FPS = 25
_MIXER_RATE = 44100
_IMPULSE_AMPLITUDE = 4000
_LIGHT_IMPULSE_OFFSET = 7  # in samples. It is negative too, and so must not coincide with a heavy one.
_ENGINE_SETTINGS = {
    "net_enabled": 0,
    "cl_renderer": "opengl1",
    "r_mode": -1,
    "r_customwidth": 64,
    "r_customheight": 48,
    "r_fullscreen": 0,
    "r_norefresh": 1,
    "com_maxfps": 0,
    "s_useOpenAL": 0,
    "s_sdlSpeed": _MIXER_RATE,
    "fraglimit": 0,
}


def run_engine(home: Path, script: list[str], *arguments: str) -> None:
    (home / "baseoa/script.cfg").write_text("\n".join(script) + "\n")
    settings = [word for name, value in _ENGINE_SETTINGS.items() for word in ("+set", name, str(value))]
    command = ["xvfb-run", "-a", "/usr/games/openarena", "+set", "fs_homepath", home, *settings, *arguments]
    environment = os.environ | {"SDL_AUDIODRIVER": "dummy"}
    subprocess.run([*command, "+exec", "script.cfg"], env=environment, capture_output=True, check=True, timeout=300)


def record_demo(home: Path, map_name: str, rng: random.Random) -> None:
    """Follow one bot. The engine runs a script's `wait` twice for each frame."""
    script = [f"addbot {bot} {rng.randint(2, 5)}" for bot in rng.sample(_BOTS, rng.randint(3, 7))]
    script += ["wait 300", "team spectator", "wait 300", "team follow1", "wait 20"]
    script += ["record match", f"wait {2 * _MATCH_SECONDS * _FPS}", "stoprecord", "quit"]
    run_engine(home, script, "+set", "fixedtime", str(1000 // _FPS), "+devmap", map_name)


def play_demo(home: Path, music_volume: float) -> Path:
    script = ["set sv_pure 0", "set s_volume 0.8", f"set s_musicvolume {music_volume}", f"set cl_aviFrameRate {_FPS}"]
    run_engine(home, [*script, "demo match", "video match", "set nextdemo quit"])
    return home / "baseoa/videos/match.avi"


def write_impulse_sounds(path: Path) -> None:
    """Keep each sound's length, which decides whether the mixer drops it or another."""
    sounds = {}
    for archive_path in sorted((DATA_DIRECTORY / GAMES["OpenArena"] / "baseoa").glob("*.pk3")):
        with zipfile.ZipFile(archive_path) as archive:
            names = [name for name in archive.namelist() if name.endswith(".wav") and name.startswith("sound/")]
            sounds |= {name: archive.read(name) for name in names}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in sounds.items():
            sample_count = len(decode_audio(io.BytesIO(data))) * _MIXER_RATE // SAMPLE_RATE
            samples = np.zeros(max(sample_count, _LIGHT_IMPULSE_OFFSET + 1), "<i2")
            sound_class = classify_sound(f"/{name.lower()}")
            samples[0] = _IMPULSE_AMPLITUDE * (sound_class == "heavy")
            samples[_LIGHT_IMPULSE_OFFSET] = -_IMPULSE_AMPLITUDE * (sound_class == "light")
            buffer = io.BytesIO()
            with wave.open(buffer, "wb") as file:
                file.setparams((1, 2, _MIXER_RATE, 0, "NONE", ""))
                file.writeframes(samples.tobytes())
            archive.writestr(name, buffer.getvalue())


def write_truth(impulse_video: Path, path: Path) -> None:
    with av.open(impulse_video) as container:
        samples = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)]).reshape(-1, 2)
    full_amplitude = _IMPULSE_AMPLITUDE * 0.8 * 127 / 256  # of the player's own weapon
    rows = ["time,find,volume"]
    for index in np.flatnonzero(samples.any(axis=1)):
        volume = min(np.abs(samples[index]).max() / full_amplitude, 1)
        is_heavy = samples[index].max() > 0 and volume >= _MIN_HEAVY_VOLUME
        rows.append(f"{index / _MIXER_RATE:.3f},{'must' if is_heavy else 'may'},{volume:.2f}")
    path.write_text("\n".join(rows) + "\n")


def record_match(impulse_sounds: Path, output_path: Path) -> None:
    """Write `output_path`, which has the map's name, and the truth beside it."""
    rng = random.Random(output_path.stem)
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory)
        (home / "baseoa").mkdir()
        record_demo(home, output_path.stem, rng)
        video = play_demo(home, music_volume=rng.choice([0, 0.25]))
        subprocess.run([*FFMPEG, "-i", video, "-b:a", "96k", output_path], check=True)
        video.unlink()
        impulse_sounds.copy_into(home / "baseoa")
        write_truth(play_demo(home, music_volume=0), output_path.with_suffix(".truth.csv"))


def record_matches(directory: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        impulse_sounds = Path(temporary_directory) / "zzz.pk3"  # The last name in the alphabet overrides the others.
        write_impulse_sounds(impulse_sounds)
        for subset, map_names in (("test", TEST_MAPS), ("training", TRAINING_MAPS)):
            (directory / subset).mkdir(parents=True, exist_ok=True)
            with ThreadPoolExecutor(os.process_cpu_count()) as pool:
                paths = [directory / subset / f"{map_name}.mp4" for map_name in map_names]
                list(pool.map(partial(record_match, impulse_sounds), paths))


if __name__ == "__main__":
    record_matches(Path(sys.argv[1]))
