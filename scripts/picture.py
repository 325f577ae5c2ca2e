#!/usr/bin/env python3
"""Makes the README's picture, the reading list of the demo's lazy agent: picture.py BINARY assets/cockpit.png

Needs tmux, `pip install pillow pyte`, and the fonts DejaVu Sans Mono and Noto Sans CJK.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyte
from PIL import Image, ImageDraw, ImageFont

COLUMNS, ROWS = 137, 37
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 20, 12, 24, 16
INK, PAPER = "d3d9e5", "161a22"
NAMED = {
    "black": "161a22", "red": "f4828a", "green": "85d197", "brown": "e8c672", "blue": "7fb4f5",
    "magenta": "c5a3f5", "cyan": "6fd0dd", "white": "d3d9e5",
}  # fmt: skip


def font(pattern: str) -> ImageFont.FreeTypeFont:
    file = subprocess.run(["fc-match", "-f", "%{file}", pattern], capture_output=True, text=True, check=True).stdout
    return ImageFont.truetype(file, FONT_SIZE)


def colour(name: str, default: str) -> str:
    return "#" + (default if name == "default" else NAMED.get(name.removeprefix("bright"), name))


def render(capture: str, columns: int, rows: int) -> Image.Image:
    """Draws what `tmux capture-pane -p -e -N` printed."""
    screen = pyte.Screen(columns, rows)
    pyte.Stream(screen).feed(capture.removesuffix("\n").replace("\n", "\r\n"))
    size = (columns * CELL_WIDTH + 2 * MARGIN, rows * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, colour(screen.buffer[0][0].bg, PAPER))
    pen = ImageDraw.Draw(image)
    plain, bold, wide = font("DejaVu Sans Mono"), font("DejaVu Sans Mono:bold"), font("Noto Sans CJK SC")
    for y in range(rows):
        for x in range(columns):
            cell = screen.buffer[y][x]
            if not cell.data:
                continue
            is_wide = not screen.buffer[y][x + 1].data
            ink, paper = colour(cell.fg, INK), colour(cell.bg, PAPER)
            if cell.reverse:
                ink, paper = paper, ink
            left, top = MARGIN + x * CELL_WIDTH, MARGIN + y * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH * (1 + is_wide) - 1, top + CELL_HEIGHT - 1
            pen.rectangle((left, top, right, bottom), fill=paper)
            face = wide if is_wide else bold if cell.bold else plain
            pen.text((left + 2 * is_wide, top + FONT_SIZE - 1), cell.data, font=face, fill=ink, anchor="ls")
            if cell.underscore:
                pen.line((left, bottom, right, bottom), fill=ink)
    return image


def capture_demo(binary: str, scratch: Path) -> str:
    (scratch / "specdeck").mkdir()
    (scratch / "specdeck/config.toml").write_text('theme = "dark"\n')
    environment = {**os.environ, "XDG_CONFIG_HOME": str(scratch), "NO_COLOR": "", "RUST_BACKTRACE": "0"}

    def tmux(*args: str) -> str:
        command = ["tmux", "-u", "-f", os.devnull, "-S", str(scratch / "tmux"), *args]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    def wait_for(text: str) -> None:
        deadline = time.monotonic() + 120
        while text not in tmux("capture-pane", "-p"):
            if time.monotonic() > deadline:
                sys.exit(f"the demo never showed {text!r}")
            time.sleep(0.1)

    # Without a terminal, the demo plays its agents to their end.
    shop = scratch / "shop"
    subprocess.run([binary, "demo", str(shop)], stdin=subprocess.DEVNULL, capture_output=True, check=True)
    worktree = str(shop / ".worktrees/agent-three")
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), binary, "-C", worktree)
    try:
        wait_for("Shipping fee")
        tmux("send-keys", "/", "Shipping", "Enter", "d")
        wait_for("all tests still pass")
        tmux("send-keys", "/", "grams > 30", "Enter")
        wait_for("held by")
        tmux("send-keys", "Escape")
        time.sleep(2)
        return tmux("capture-pane", "-p", "-e", "-N")
    finally:
        tmux("kill-server")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        capture = capture_demo(str(Path(sys.argv[1]).resolve()), Path(scratch))
    render(capture, COLUMNS, ROWS).quantize(256, dither=Image.Dither.NONE).save(sys.argv[2], optimize=True)


if __name__ == "__main__":
    main()
