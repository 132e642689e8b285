"""Images and sound clips: what a file really holds, and the copy of it that people and models are sent.

The libraries are imported on use, because serving a participant needs neither.

A JPEG image is served as JPEG, any other image as PNG, and a clip as WAV, with no name, no metadata and no loss of
quality. A file is known by its content, so renaming it changes no item, and other content under the same name is
another item.
"""

import hashlib
import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from io import BytesIO
from typing import Any

from annotation.engine.tables.limits import LIMITS, exceeds
from annotation.engine.tables.table import refusal

PREFIX = "media:"  # Of a file's name among a version's texts.
JPEG, PNG, WAV = "image/jpeg", "image/png", "audio/wav"
IMAGE_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
AUDIO_FORMATS = ("WAV", "WAVEX", "MP3", "FLAC", "OGG", "AIFF")
FORMATS = {"image": "PNG, JPEG, WebP or GIF", "audio": "WAV, MP3, FLAC, Ogg or AIFF"}
ORIENTATION = 0x0112
JPEG_SEGMENT = re.compile(rb"\xff+([^\x00\xff])")
AFTER_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
COLOUR_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")


@dataclass(frozen=True, slots=True)
class Media:
    """A checked file. Its digest is the SHA-256 of the researcher's own bytes, and its type that of the served copy."""

    digest: str
    type: str
    width: int = 0
    height: int = 0
    seconds: float = 0

    @property
    def kind(self) -> str:
        return self.type.partition("/")[0]

    def kept_as(self, name: str) -> dict[str, str]:
        """Give its entry among a version's texts."""
        return {PREFIX + name: json.dumps(astuple(self))}


def media_named(name: str, texts: Mapping[str, str]) -> Media | None:
    return Media(*json.loads(entry)) if (entry := texts.get(PREFIX + name)) else None


def media_among(texts: Mapping[str, str]) -> dict[str, Media]:
    return {name.removeprefix(PREFIX): Media(*json.loads(texts[name])) for name in texts if name.startswith(PREFIX)}


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def inspect(name: str, content: bytes) -> Media:
    """Decode a file in full, whatever its name says. Raise DesignError unless it is a whole image or clip."""
    with _decoding(name):
        if image := _as_image(content):
            _check(name, image.width * image.height * _frames(image), "pixels in an image", "Make it smaller.")
            for frame in range(_frames(image)):
                image.seek(frame)
                image.load()
            size = image.size[::-1] if image.getexif().get(ORIENTATION) in (5, 6, 7, 8) else image.size
            return Media(digest_of(content), JPEG if _is_jpeg(image) else PNG, *size)
        with _as_sound(content) as sound:
            size = sound.frames * sound.channels * _sample_bytes(sound)
            _check(name, size, "bytes of decoded sound", "Shorten it, or save it in mono or at a lower rate.")
            if not (frames := len(sound.read(dtype="int16"))):
                raise ValueError
            return Media(digest_of(content), WAV, seconds=round(frames / sound.samplerate, 3))


def served_copy(content: bytes) -> bytes:
    """Copy a file that passed `inspect` without its metadata, which can name the system that made it.

    No pixel or sample is compressed again.
    """
    if not (image := _as_image(content)):
        return _as_wav(content)
    return _bare_jpeg(content, image) if _is_jpeg(image) else _as_png(image)


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    from PIL.Image import DecompressionBombError

    try:
        yield
    except DecompressionBombError:
        raise _too_large(name, "pixels in an image", "Make it smaller.") from None
    except (OSError, ValueError, RuntimeError, SyntaxError, EOFError):
        remedy = f"Save an image as {FORMATS['image']}, and a clip as {FORMATS['audio']}."
        raise refusal(name, "this is no image or sound that can be read, or it is damaged", remedy) from None


def _check(name: str, size: int, unit: str, remedy: str) -> None:
    if exceeds(size, unit):
        raise _too_large(name, unit, remedy)


def _too_large(name: str, unit: str, remedy: str) -> Exception:
    return refusal(name, f"the limit is {LIMITS[unit]:,} {unit}, and this has more", remedy)


def _as_image(content: bytes) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"):  # About its size, which has a lower limit here.
            return Image.open(BytesIO(content), formats=IMAGE_FORMATS)
    except UnidentifiedImageError:
        return None


def _is_jpeg(image: Any) -> bool:
    return image.format in ("JPEG", "MPO")  # The second is a camera's, with further pictures after the first.


def _frames(image: Any) -> int:
    return 1 if _is_jpeg(image) else getattr(image, "n_frames", 1)


def _as_png(image: Any) -> bytes:
    from PIL import ImageOps, ImageSequence

    frames, times = [], []
    for frame in ImageSequence.Iterator(image):
        upright = ImageOps.exif_transpose(frame)
        frames.append(upright.convert("RGBA") if _frames(image) > 1 else upright)
        times.append(frame.info.get("duration", 0))
        frames[-1].info = {
            key: frames[-1].info[key] for key in frames[-1].info.keys() & {"transparency", "icc_profile"}
        }
    moving = {"save_all": True, "append_images": frames[1:], "duration": times, "loop": image.info.get("loop", 1)}
    frames[0].save(out := BytesIO(), "PNG", compress_level=3, **(moving if frames[1:] else {}))
    return out.getvalue()


def _bare_jpeg(content: bytes, image: Any) -> bytes:
    """Keep the segments that the picture is decoded from, and say again which way is up."""
    from PIL.Image import Exif

    kept, at = [b"\xff\xd8"], 2
    if (turned := image.getexif().get(ORIENTATION)) in range(2, 9):
        (exif := Exif())[ORIENTATION] = turned
        kept += [b"\xff\xe1", (len(exif.tobytes()) + 2).to_bytes(2), exif.tobytes()]
    while (found := JPEG_SEGMENT.search(content, at)) and (marker := found[1][0]) != 0xD9:
        start = found.end()
        at = start + int.from_bytes(content[start : start + 2])
        if marker == 0xDA:  # The picture's data follows, with no length.
            at = after.start() if (after := AFTER_SCAN.search(content, at)) else len(content)
        if marker < 0xE0 or (marker != 0xFE and content.startswith(COLOUR_SEGMENTS, start + 2)):
            kept.append(content[start - 2 : at])
    return b"".join([*kept, b"\xff\xd9"])


def _as_sound(content: bytes) -> Any:
    from soundfile import SoundFile

    if (sound := SoundFile(BytesIO(content))).format not in AUDIO_FORMATS:
        raise ValueError
    return sound


def _sample_bytes(sound: Any) -> int:
    return 3 if sound.subtype in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE") else 2


def _as_wav(content: bytes) -> bytes:
    """Every clip gets one format, so that the format does not tell the systems apart."""
    import soundfile

    with _as_sound(content) as sound:
        samples = sound.read(dtype="int32" if sound.subtype.startswith("PCM") else "float32")
        soundfile.write(out := BytesIO(), samples, sound.samplerate, f"PCM_{8 * _sample_bytes(sound)}", format="WAV")
    return out.getvalue()
