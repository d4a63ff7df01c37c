"""Load the sounds and music of Debian's games, classified by file name. The patterns are model-labelled."""

import io
import os
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import av
import numpy as np

from shakefx.detectors.audio import SAMPLE_RATE

DATA_DIRECTORY = Path(os.environ.get("SHAKEFX_GAMES", "/usr/share"))
GAMES = {
    "OpenArena": "games/openarena",
    "SuperTux": "games/supertux2",
    "Freedoom": "games/doom",
    "Nexuiz": "games/nexuiz",
    "Teeworlds": "games/teeworlds",
    "Hedgewars": "games/hedgewars",
    "Red Eclipse": "games/redeclipse",
    "Scorched 3D": "games/scorched3d",
    "Warmux": "games/warmux",
    "Chromium B.S.U.": "games/chromium-bsu",
    "Starfighter": "starfighter",
    "FreedroidRPG": "freedroidrpg",
}
# The first pattern that matches decides. A sound that matches none is not used.
CLASSES = {
    "unused": r"voices/(?!default)|reload|_far|implode|loop|fly|_hum|prefire|bounce|hgrenb|transit"
    r"|wstb(imp|act|tick)|sword",
    "heavy": r"explo|blast_s|/boom|rocket_(fire|det|impact)|shotgun(fire|_fire)?\.|shotty|sshotf|railgf"
    r"|rockl[fx]|grenlf"
    r"|wstbexpl|bfg_fire|nexfire|rifle_fire|grenade_(fire|impact)|hagexp|bomb_impact|fireball_impact|combo|flump"
    r"|mortar|ds(shotgn|dshtgn|barexp|rlaunc|rxplod|firxpl)|firecracker|(shotgun|rifle|rocket)/(prim|second)ary\d?\.",
    "light": r"machgf|vulcanf|hyprbf|plasmx|/ric\d|gib(imp|splt|_splat|\.)|lg_hit|wnal|uzi|laser(gun)?_?(fire|impact)"
    r"|crylink|electro_(fire|impact)|hagar_fire|body_?(impact|splat)|gun_fire|/gun\.|machinegun|thud|thwack|stomp|brick"
    r"|icecrash|darthit|/kick|/splat|hammer_hit|punch|baseballbat|iceblock_bump|shatter|/wood\.|obelisk_hit|wstbfire"
    r"|ds(pistol|plasma|slop)|(pistol|smg|plasma)/(prim|second)ary\d?\.|pistol|ricochet|knife_impact",
    "other": r"pkup|pickup|item|health|armor\d|powerup|respawn|spawn|tele|jump|step|foot|pain|death\d|taunt|gasp|drown"
    r"|fall|land\d|menu|beep|click|switch|change|noammo|talk|msg|ctf|coin|life|grow|upgrade|door|water|watr|splash"
    r"|announcer|feedback|voices|vo_|wind|regen|protect|quad|chest|potion|warp|whistle|tada|alarm|notify|bird"
    r"|ds(wpnup|itemup|getpow|oof|dor|swt|posit|podth|popain|bgsit|bgact|sgtsit|plpain|pstart|pstop|sgcock)",
}
_SOUND_SUFFIXES = (".wav", ".ogg", ".wv", ".opus", ".flac")
_MIN_MUSIC_BYTES = 600_000
_MAX_MUSIC_COUNT = 40
_MAX_SOUNDS_PER_CLASS = 150


def decode_audio(file: object, seconds: float = np.inf) -> np.ndarray:
    """Return about the first `seconds` of `file` as mono samples."""
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    blocks = [np.zeros(1, np.float32)]
    decoded_seconds = 0
    with suppress(av.FFmpegError, ValueError), av.open(file) as container:  # some of the WAVs end in stray bytes
        for frame in container.decode(audio=0):
            frame.pts = None
            blocks += [block.to_ndarray()[0] for block in resampler.resample(frame)]
            decoded_seconds += frame.samples / frame.sample_rate
            if decoded_seconds > seconds:
                break
    return np.concatenate(blocks)


def classify_sound(name: str) -> str:
    return next((sound_class for sound_class, pattern in CLASSES.items() if re.search(pattern, name)), "unused")


@cache
def load_sound_library(game: str) -> dict[str, list[np.ndarray]]:
    """Return the game's heavy, light and other sounds, and its music."""
    library = {"heavy": [], "light": [], "other": [], "music": []}
    for name, data in _iter_sound_files(DATA_DIRECTORY / GAMES[game]):
        if re.search("music|cdtracks", name) and len(data) > _MIN_MUSIC_BYTES:
            if (
                len(library["music"]) < _MAX_MUSIC_COUNT
                and len(music := decode_audio(io.BytesIO(data), 90)) > 45 * SAMPLE_RATE
            ):
                library["music"].append(music / music.std())
            continue
        sound_class = classify_sound(name)
        if sound_class != "unused" and len(library[sound_class]) < _MAX_SOUNDS_PER_CLASS:
            samples = _decode_doom_lump(data) if name.endswith(".lump") else decode_audio(io.BytesIO(data), 3)
            if len(samples) > SAMPLE_RATE // 50 and samples.std() > 1e-4:
                library[sound_class].append(_trim_and_normalize(samples))
    return library


def _trim_and_normalize(samples: np.ndarray) -> np.ndarray:
    """Start at the attack, and scale the loudest 0.1 s to an RMS of 1."""
    samples = samples[np.argmax(np.abs(samples) > 0.2 * np.abs(samples).max()) :]
    energy = np.cumsum(np.pad(np.square(samples, dtype=float), SAMPLE_RATE // 10))
    return (
        samples / np.sqrt((energy[SAMPLE_RATE // 10 :] - energy[: -SAMPLE_RATE // 10]).max() * 10 / SAMPLE_RATE)
    ).astype(np.float32)


def _iter_sound_files(directory: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each name and its data. The order mixes the directories, since only the first of each class are used."""
    paths = sorted(directory.rglob("*"), key=lambda path: path.name[::-1])
    for path in (path for path in paths if path.is_file()):
        if path.suffix in _SOUND_SUFFIXES:
            yield f"/{path.relative_to(directory)}".lower(), path.read_bytes()
        elif path.suffix == ".pk3":
            with zipfile.ZipFile(path) as archive:
                names = sorted(
                    (name for name in archive.namelist() if name.endswith(_SOUND_SUFFIXES)), key=lambda name: name[::-1]
                )
                yield from ((f"/{name.lower()}", archive.read(name)) for name in names)
        elif path.name == "freedoom2.wad":
            data = path.read_bytes()
            lump_count, directory_offset = struct.unpack_from("<2i", data, 4)
            for offset, size, name in struct.iter_unpack(
                "<2i8s", data[directory_offset : directory_offset + 16 * lump_count]
            ):
                if name.startswith(b"DS"):
                    yield f"/{name.rstrip(bytes(1)).decode().lower()}.lump", data[offset : offset + size]


def _decode_doom_lump(lump: bytes) -> np.ndarray:
    _, sample_rate, _ = struct.unpack_from("<2HI", lump)
    samples = np.frombuffer(lump[8:], np.uint8) - 128.0
    return np.interp(np.arange(0, len(samples), sample_rate / SAMPLE_RATE), np.arange(len(samples)), samples)
