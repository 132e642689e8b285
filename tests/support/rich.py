"""Studies with every display and kind of question. Their texts are model-written, and their media are computed."""

import json
import wave
from io import BytesIO
from math import sin

from PIL import Image, ImageDraw

HEAD = 'format = 1\ntitle = "Rich"\nminutes = 3\n'
REPLY = r"""## Solving it
A pen costs $5 and a pad $6, so use **the formula** $x = \frac{a}{b}$ or \(e^{i\pi} + 1 = 0\):

$$
\begin{aligned} x &= \frac{-b \pm \sqrt{b^2 - 4ac}}{2a} \\ &= \boxed{42} \end{aligned}
$$

1. Read the [guide](https://example.org/guide).
2. Run `solve()`, and not <script>alert(1)</script>.

```python
def solve(a: float, b: float, c: float, tolerance: float = 1e-9, name: str = "quadratic") -> float:
    return (-b + (b**2 - 4 * a * c) ** 0.5) / (2 * a)  # The larger root.
```

| Method | Steps | Exact | Numerically stable | Recommended |
|---|--:|:-:|---|---|
| Formula | 1 | Yes | Sometimes | Usually |
"""
TALK = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": 'What is a "byte"?'},
    {"role": "assistant", "content": "**Eight** bits.\nIt holds $2^8$ values.", "name": "secret-model"},
]
# A family emoji is five code points, and the accent is one of its own.
MIXED = "👩‍👩‍👧 The cafe\u0301 is open. 我们明天见 שלום עולם and the end"


def image(colour="teal", size=(480, 320), format="PNG", **options):
    picture = Image.new("RGB", size, colour)
    ImageDraw.Draw(picture).ellipse([size[0] // 8, size[1] // 4, size[0] // 2, size[1] * 3 // 4], "gold")
    picture.save(out := BytesIO(), format, **options)
    return out.getvalue()


def clip(seconds=0.4, pitch=0.3):
    with wave.open(out := BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        samples = (round(8000 * sin(pitch * n)) for n in range(round(8000 * seconds)))
        sound.writeframes(b"".join(sample.to_bytes(2, "little", signed=True) for sample in samples))
    return out.getvalue()


def question(kind, settings="", name="q", label="What do you think?"):
    return f'[[question]]\nname = "{name}"\nkind = "{kind}"\nlabel = "{label}"\n{settings}\n'


def block(*shown, settings="", name="main"):
    return f'[[block]]\nname = "{name}"\nshow = {json.dumps(shown)}\n{settings}\n'


CHOICE = question("choice", 'options = ["Yes", "No"]')


def write(folder, rows, body, items="", files=None, head=""):
    """`rows` go into a JSON Lines file, and `items` are further lines of that section. With no rows it is a survey."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {"study.toml": f"{HEAD}{head}\n" + f'\n[items]\nfile = "items.jsonl"\n{items}\n' * bool(rows) + body} | (
        files or {}
    )
    files |= {"items.jsonl": "".join(f"{json.dumps(row)}\n" for row in rows)} if rows else {}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def texts(count, rows=1):
    return [{"prompt": f"Prompt {row}", **{f"s{n}": f"Reply {row}.{n}" for n in range(count)}} for row in range(rows)]


def comparing(kind, count, settings="", name="q"):
    columns = [f"s{n}" for n in range(count)]
    return question(kind, f"columns = {json.dumps(columns)}\n{settings}", name) + block("prompt", *columns)


SPANS = 'column = "text"\nvalues = [1, 5]\n'
CATEGORIES = 'categories = ["Fact", "Style"]\ncategory_values = { Style = [0.1, 2] }\n'


def gallery(folder):
    """One screen for each display and each kind that no example has."""
    row = texts(9)[0] | {"a": REPLY, "b": "Just **42**.\n\n- Short\n- Sweet", "talk": TALK, "text": MIXED}
    row |= {
        "patch": "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-x = 1\n+x = 2  # " + "long " * 30,
        "steps": ["One.", "Two."],
    }
    row |= {"photo": "photo.png", "about": "A gold disc on teal", "clip": "clip.wav", "o1": "Paris", "o2": "Rome"}
    nine = [f"s{n}" for n in range(9)]
    screens = {
        "pick": (["prompt", "a", "b"], 'columns = ["a", "b"]\ntie = ["Both good", "Both bad"]'),
        "number": (["talk", "patch", "steps"], "scale = [0, 10]"),
        "choice": (["photo", "clip"], 'options = { columns = ["o1", "o2"] }'),
        "rank": (nine, f"columns = {json.dumps(nine)}\nties = true"),
        "best_worst": (nine[:4], f"columns = {json.dumps(nine[:4])}"),
        "spans": (["text"], SPANS + CATEGORIES),
    }
    body = "".join(question(kind, settings, kind) for kind, (_, settings) in screens.items())
    body += "".join(block(*shown, settings=f'ask = ["{kind}"]', name=kind) for kind, (shown, _) in screens.items())
    items = 'display = { a = "markdown", b = "markdown", patch = "code", photo = "image", clip = "audio" }\n'
    files = {"photo.png": image(), "clip.wav": clip()}
    return write(folder, [row], body, items + 'alt = { photo = "about" }', files, "assign = { people = 99 }")
