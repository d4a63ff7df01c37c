"""Draw clip.mp4 and write hits.csv: six seconds of an arcade shooter, with its music and impacts."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

SAMPLES_DIRECTORY = Path(__file__).parent
WIDTH = 960
HEIGHT = 540
FPS = 60
SECONDS = 6
SAMPLE_RATE = 48000
HORIZON = 372
SHIP_X = 190
SHOT_SECONDS = 0.28
# Each hit's time, kind, relative size and position.
HITS = [
    (0.8, "light", 0.3, (640, 170)),
    (1.3, "heavy", 0.45, (720, 270)),
    (2.4, "explosion", 0.75, (660, 200)),
    (3.5, "shotgun", 0.4, (600, 290)),
    (4.4, "massive", 1.0, (700, 215)),
]
CYAN = (90, 235, 255)
PINK = (255, 70, 160)
GOLD = (255, 200, 90)
WHITE = (255, 255, 255)


def to_fixed_point(points):
    """Convert to sixteenths of a pixel, for OpenCV's subpixel drawing."""
    return np.round(np.array(points) * 16).astype(np.int32)


def draw_polygon(image, points, fill, outline=None):
    cv2.fillPoly(image, [to_fixed_point(points)], fill, cv2.LINE_AA, 4)
    if outline:
        cv2.polylines(image, [to_fixed_point(points)], True, outline, 2, cv2.LINE_AA, 4)


def draw_line(image, start, end, color, width=1):
    cv2.line(image, to_fixed_point(start), to_fixed_point(end), color, width, cv2.LINE_AA, 4)


def draw_circle(image, center, radius, color, width=-1):
    cv2.circle(image, to_fixed_point(center), round(radius * 16), color, width, cv2.LINE_AA, 4)


def draw_background():
    rng = np.random.default_rng(1)
    rows = np.arange(HEIGHT)
    stops = [(14, 8, 44), (52, 18, 88), (196, 58, 118), (30, 10, 56), (12, 6, 34)]
    sky = np.stack(
        [np.interp(rows, [0, 200, HORIZON, HORIZON + 1, HEIGHT], channel) for channel in zip(*stops, strict=True)], 1
    )
    image = np.repeat(sky[:, None], WIDTH, 1).astype(np.uint8)
    for x, y, size in rng.uniform((0, 0, 0.4), (WIDTH, 260, 1.3), (110, 3)):
        draw_circle(image, (x, y), size, (215, 205, 255))
    for y in range(190, HORIZON):
        if y < 275 or (y - 275) % 18 > (y - 265) / 13:
            half = np.sqrt(max(110**2 - (y - 300) ** 2, 0))
            warmth = (y - 190) / 180
            draw_line(image, (480 - half, y), (480 + half, y), (255, 215 - 130 * warmth, 110 + 20 * warmth))
    for color, tallest in (((62, 24, 96), 105), ((30, 14, 60), 62)):
        for x in range(-10, WIDTH, 38):
            top = HORIZON - rng.uniform(0.3, 1) * tallest * min(abs(x - 460) / 260 + 0.15, 1)
            draw_polygon(image, [(x, HORIZON), (x, top), (x + 31, top), (x + 31, HORIZON)], color)
            for window in rng.uniform((x + 4, top + 3), (x + 26, HORIZON), (4, 2)):
                draw_line(image, window, np.add(window, (2, 0)), GOLD)
    return image


def get_ship_y(time):
    times = [0, *(hit[0] - SHOT_SECONDS for hit in HITS), SECONDS]
    heights = [250, *(hit[3][1] for hit in HITS), 250]
    return float(np.mean(np.interp(time + np.linspace(-0.12, 0.12, 9), times, heights)))


def draw_frame(background, time):
    image = background.copy()
    glow = np.zeros_like(background)
    for column in range(-16, 18):
        x = column - time * 2 % 1
        draw_line(image, (480 + x * 34, HORIZON), (480 + x * 170, HEIGHT), (170, 50, 170))
    for depth in range(8):
        y = HORIZON + (HEIGHT - HORIZON) * (depth / 7.3) ** 2
        draw_line(image, (0, y), (WIDTH, y), (170, 50, 170))
    ship = np.array([SHIP_X, get_ship_y(time)])
    draw_polygon(glow, ship + np.array([(-26, -6), (-62 - 8 * np.sin(time * 50), 0), (-26, 6)]), GOLD)
    draw_polygon(
        image, ship + np.array([(42, 0), (-6, -10), (-30, -26), (-22, 0), (-30, 26), (-6, 10)]), (24, 50, 96), CYAN
    )
    draw_circle(image, np.add(ship, (6, 0)), 4, WHITE)
    for number, (hit_time, _, size, position) in enumerate(HITS):
        age = time - hit_time + 1e-6
        position = np.array(position, float)
        if age < 0:
            center = np.add(position, (-age * 230, 14 * np.sin(age * 5)))
            angles = np.linspace(0, 2 * np.pi, 4 + number, endpoint=False) + time * 1.5
            draw_polygon(image, center + (10 + 42 * size) * np.c_[np.cos(angles), np.sin(angles)], (70, 14, 64), PINK)
            draw_circle(glow, center, 3 + 9 * size, PINK)
        if -SHOT_SECONDS < age < 0:
            x = position[0] + (position[0] - SHIP_X - 40) * age / SHOT_SECONDS
            draw_line(glow, (x - 36, position[1]), (x, position[1]), CYAN, 4)
        if 0 <= age < (life := 0.45 + 0.7 * size):
            remaining = 1 - age / life
            spread = 1 - np.exp(-6 * age)
            draw_circle(glow, position, (18 + 80 * size) * remaining**3, (255, 236, 190))
            draw_circle(
                glow, position, size * (50 + 230 * spread), tuple(channel * remaining**2 for channel in GOLD), 3
            )
            for x, y in np.random.default_rng(number).normal(0, 1, (round(60 * size), 2)):
                spark = position + np.array([x, y]) * (50 + 110 * size) * spread + (0, 70 * age**2)
                draw_line(
                    glow,
                    spark,
                    spark - np.array([x, y]) * 12 * remaining,
                    (255 * remaining, 170 * remaining**2, 70 * remaining),
                    2,
                )
    image = cv2.add(cv2.add(image, glow), cv2.GaussianBlur(glow, (0, 0), 9))
    score = 1200 + sum(round(size * 1000) for hit_time, _, size, _ in HITS if hit_time <= time + 1e-6)
    cv2.putText(image, f"SCORE {score:06}", (26, 42), cv2.FONT_HERSHEY_DUPLEX, 0.75, WHITE, 1, cv2.LINE_AA)
    for cell in range(6):
        draw_polygon(image, np.add([(5, 0), (25, 0), (20, 14), (0, 14)], (780 + 26 * cell, 26)), CYAN)
    return image


def synthesize_audio():
    time = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    rng = np.random.default_rng(2)
    step = (time * 8).astype(int)
    pitch = 110 * 2 ** (np.array([0, 7, 12, 15, 12, 7, 10, 7])[step % 8] / 12 - step // 16 % 2 / 3)
    phase = 2 * np.pi * np.cumsum(pitch) / SAMPLE_RATE
    mix = 0.05 * (np.sin(phase) + 0.3 * np.sin(3 * phase)) * np.sin(np.pi * (time * 8 % 1)) ** 0.5
    for hit_time, _, size, _ in HITS:
        age = np.maximum(time - hit_time, 0)
        noise = np.convolve(rng.normal(0, 1, len(time)), np.hanning(16) / 3, "same")
        boom = np.sin(2 * np.pi * 18 * (1 - np.exp(-6 * age)))
        mix += (time >= hit_time) * size * (0.22 * noise + 0.3 * boom) * np.exp(-age / (0.06 + 0.22 * size))
    return np.tanh(mix).astype(np.float32)


def main():
    rows = [f"{hit_time},{kind}" for hit_time, kind, _, _ in HITS]
    (SAMPLES_DIRECTORY / "hits.csv").write_text("\n".join(["time,trauma", *rows, ""]))
    with av.open(SAMPLES_DIRECTORY / "clip.mp4", "w", options={"movflags": "+faststart"}) as output:
        video = output.add_stream("libx264", FPS, {"crf": "19", "preset": "slow", "g": "60"})
        context = video.codec_context
        context.width = WIDTH
        context.height = HEIGHT
        context.pix_fmt = "yuv420p"
        context.colorspace = context.color_primaries = context.color_trc = context.color_range = 1
        audio = output.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=96000)
        background = draw_background()
        samples = av.AudioFrame.from_ndarray(synthesize_audio()[None], "fltp", "mono")
        samples.sample_rate = SAMPLE_RATE
        samples.pts = 0
        samples.time_base = Fraction(1, SAMPLE_RATE)
        output.mux(audio.encode(samples) + audio.encode(None))
        for index in range(SECONDS * FPS):
            frame = av.VideoFrame.from_ndarray(draw_frame(background, index / FPS), "rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")
            frame.pts = index
            output.mux(video.encode(frame))
        output.mux(video.encode(None))


if __name__ == "__main__":
    main()
