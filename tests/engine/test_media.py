"""Images and clips in a study's folder: how they are checked, and the copies that are served."""

from io import BytesIO

import numpy as np
import pytest
import soundfile
from PIL import Image, ImageOps, PngImagePlugin

from annotation.engine.compiler import compile_folder
from annotation.engine.media import inspect, served_copy
from annotation.engine.problems import DesignError
from tests.support import rich

SYSTEM = "secret-model"


def exif(**more):
    (found := Image.Exif()).update({0x0131: SYSTEM, **{int(tag[1:]): value for tag, value in more.items()}})
    return found


def png_with_text():
    (info := PngImagePlugin.PngInfo()).add_text("parameters", SYSTEM)
    return rich.image(pnginfo=info, exif=exif())


def pixels(content):
    return ImageOps.exif_transpose(Image.open(BytesIO(content))).convert("RGBA").tobytes()


def sound(format, subtype=None, loudness=0.5):
    with soundfile.SoundFile(out := BytesIO(), "w", 8000, 1, subtype, format=format) as file:
        file.artist = SYSTEM
        file.write(loudness * np.sin(np.arange(4000) * 0.3))
    return out.getvalue()


def showing(folder, display, files, cells=None, **options):
    rows = [{"file": name} for name in cells or files]
    body = rich.CHOICE + rich.block("file")
    return compile_folder(rich.write(folder, rows, body, f'display = {{ file = "{display}" }}', files, **options))


IMAGES = {
    "png": png_with_text,
    "jpeg": lambda: rich.image(format="JPEG", exif=exif(), comment=SYSTEM, xmp=SYSTEM.encode()) + SYSTEM.encode(),
    "turned jpeg": lambda: rich.image(format="JPEG", exif=exif(_274=6), progressive=True),
    "webp": lambda: rich.image(format="WEBP", exif=exif()),
    "gif": lambda: rich.image(format="GIF", comment=SYSTEM, transparency=0),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_an_image_is_served_with_the_same_pixels_and_no_metadata(kind):
    content = IMAGES[kind]()
    media, served = inspect("a", content), served_copy(content)

    assert SYSTEM.encode() in content and SYSTEM.encode() not in served
    assert pixels(served) == pixels(content)
    assert Image.open(BytesIO(served)).get_format_mimetype() == media.type
    assert (media.width, media.height) == ((320, 480) if "turned" in kind else (480, 320))


def test_an_animation_keeps_its_frames():
    frames = [Image.new("RGB", (8, 8), colour) for colour in ("red", "blue")]
    frames[0].save(out := BytesIO(), "GIF", save_all=True, append_images=frames[1:], duration=200, loop=0)

    served = Image.open(BytesIO(served_copy(out.getvalue())))

    served.seek(1)
    assert (served.n_frames, served.info["duration"], served.convert("RGB").getpixel((0, 0))) == (2, 200, (0, 0, 255))


@pytest.mark.parametrize(
    ("format", "subtype"), [("WAV", "PCM_16"), ("WAV", "FLOAT"), ("FLAC", "PCM_24"), ("OGG", None), ("MP3", None)]
)
def test_every_clip_is_served_as_wav_with_the_same_samples_and_no_tags(format, subtype):
    content = sound(format, subtype)
    media, served = inspect("a", content), served_copy(content)

    assert SYSTEM.encode() in content and SYSTEM.encode() not in served
    assert (media.type, served[:4], media.seconds) == ("audio/wav", b"RIFF", pytest.approx(0.5, abs=0.1))
    error = np.abs(soundfile.read(BytesIO(served))[0] - soundfile.read(BytesIO(content))[0]).max()
    assert error <= (0 if str(subtype).startswith("PCM") else 2**-14)


def test_samples_past_full_scale_are_clipped_and_do_not_wrap():
    samples = soundfile.read(BytesIO(served_copy(sound("WAV", "FLOAT", loudness=1.5))))[0]

    assert np.abs(samples - np.clip(1.5 * np.sin(np.arange(4000) * 0.3), -1, 1)).max() < 1e-6


@pytest.mark.parametrize(
    ("display", "files", "cells", "said"),
    [
        ("image", {"a.png": b"<html>"}, None, "a.png: this is no image or sound that can be read"),
        ("image", {"a.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>'}, None, "Save an image as PNG"),
        ("image", {"a.png": rich.image()[:-400]}, None, "or it is damaged"),
        ("audio", {"a.wav": rich.clip(0)}, None, "or it is damaged"),
        ("audio", {"a.wav": rich.image()}, None, "a.wav: this is an image"),
        ("image", {}, ["a.png", "b.png"], "in 2 rows, starting here: a.png: there is no such file"),
        ("image", {}, ["../a.png"], "outside the study folder"),
        ("image", {}, ["https://example.org/a.png"], "nothing is fetched"),
    ],
    ids=range(8),
)
def test_a_file_is_checked_by_its_content(tmp_path, display, files, cells, said):
    with pytest.raises(DesignError, match=said):
        showing(tmp_path, display, files, cells)


def test_the_hashes_follow_a_files_content_and_not_its_name(tmp_path):
    folders = [{"a.jpg": rich.image()}, {"b.png": rich.image()}, {"a.jpg": rich.image("red")}]
    studies = [showing(tmp_path / str(n), "image", files) for n, files in enumerate(folders)]
    pages = [study.script.page(study.plan.slots[0].screens[0], study.row_of("1")) for study in studies]

    assert pages[0].stimulus_hash == pages[1].stimulus_hash != pages[2].stimulus_hash
    assert studies[0].design_hash != studies[2].design_hash


def test_a_name_can_have_another_letter_case_and_windows_slashes(tmp_path):
    study = showing(tmp_path, "image", {"shots/a.png": rich.image()}, [" shots\\A.PNG"])

    assert list(study.media_files) == ["shots/a.png"] and study.files["shots/a.png"] == rich.image()


def test_images_in_two_formats_are_warned_of(tmp_path):
    [warning] = showing(tmp_path, "image", {"a": rich.image(), "b": rich.image("red", format="JPEG")}).warnings

    assert "tell systems apart" in warning.what


def test_a_text_that_names_a_file_it_cannot_show_still_loads(tmp_path):
    files = {
        "instructions.md": "![A](https://example.org/a.png) ![B](gone.png) ![C](<my c.png>)",
        "my c.png": rich.image(),
    }

    study = compile_folder(rich.write(tmp_path, [{"text": "x"}], rich.CHOICE + rich.block("text"), files=files))

    assert list(study.script.media) == ["my c.png"]
    assert [warning.what.split()[0] for warning in study.warnings] == ["https://example.org/a.png", "gone.png"]
