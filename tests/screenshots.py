"""make screenshots: pictures of each view, taken from the real program in tmux at 80x24."""
import pathlib
import re
import tempfile

from PIL import Image, ImageDraw, ImageFont

from harness import BUILD, ROOT, STACKTOP
from terminal import Terminal

CELL_WIDTH, CELL_HEIGHT, MARGIN = 10, 20, 10
FONTS = {False: "DejaVuSansMono.ttf", True: "DejaVuSansMono-Bold.ttf"}
PALETTE = ["#16181d", "#e06c75", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", "#d7dae0"]
DIM = "#808591"
BLOCKS = "▁▂▃▄▅▆▇█"
ATTRIBUTES = {1: "bold", 2: "dim", 7: "reverse"}


def restyle(style, codes):
    for code in (int(code or 0) for code in codes.split(";")):
        if code == 0:
            style.clear()
        elif code in ATTRIBUTES:
            style[ATTRIBUTES[code]] = True
        elif code // 10 in (3, 4):
            style["fg" if code < 40 else "bg"] = PALETTE[code % 10] if code % 10 < 8 else None


def draw_cell(draw, fonts, x, y, character, style):
    ink = style.get("fg") or (DIM if style.get("dim") else PALETTE[7])
    paper = style.get("bg") or PALETTE[0]
    if style.get("reverse"):
        ink, paper = paper, ink
    right, bottom = x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1
    draw.rectangle((x, y, right, bottom), paper)
    if character in BLOCKS:
        height = CELL_HEIGHT * (BLOCKS.index(character) + 1) // 8
        draw.rectangle((x, bottom + 1 - height, right, bottom), ink)
    elif character == "‥":  # the font lacks it
        for shift in (-2, 2):
            draw.text((x + shift, y), ".", ink, fonts[False])
    else:
        draw.text((x, y), character, ink, fonts[bool(style.get("bold"))])


def save(terminal, name, *patterns):
    terminal.wait(*patterns)
    fonts = {bold: ImageFont.truetype(file, 16) for bold, file in FONTS.items()}
    image = Image.new("RGB", (80 * CELL_WIDTH + 2 * MARGIN, 24 * CELL_HEIGHT + 2 * MARGIN),
                      PALETTE[0])
    draw, style = ImageDraw.Draw(image), {}
    text = terminal.tmux("capture-pane", "-p", "-e", "-N")
    for row, line in enumerate(text.splitlines()):
        column = 0
        for codes, character in re.findall(r"\x1b\[([0-9;]*)m|(.)", line):
            if not character:
                restyle(style, codes)
                continue
            draw_cell(draw, fonts, MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT,
                      character, style)
            column += 1
    (ROOT / "screenshots").mkdir(exist_ok=True)
    image.quantize(128).save(ROOT / "screenshots" / f"{name}.png", optimize=True)


def take(terminal):
    terminal.wait(r"all 2\d(\.\d)? s", timeout=60)
    save(terminal, "tree", "CALL PATH")
    save(terminal.press("I"), "inverted", "checksum")
    save(terminal.press("I", "2"), "functions", "FUNCTION")
    save(terminal.press("a"), "source", r"demo\.c")
    terminal.press("Escape").wait("FUNCTION")
    for key, name, pattern in (("3", "flame", "serve"), ("4", "tasks", "PROCESS"), ("5", "timeline",
                                                                                    "(?i)burst"),
                               ("6", "health", "(?i)throttled"), ("7", "output", "compaction"),
                               ("!", "missing", "(?i)miss|nothing|whole"), ("?", "help",
                                                                            "this help")):
        save(terminal.press(key), name, pattern)
    save(terminal.press("2", "/", *"run_query", "Enter", "c"), "callers", "handle_request")


def main():
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(pathlib.Path(folder), STACKTOP, "--", "./demo", cwd=BUILD,
                            env={"XDG_CONFIG_HOME": folder})
        try:
            take(terminal)
            terminal.press("q").status()
        finally:
            terminal.hang_up()


if __name__ == "__main__":
    main()
