"""What some tests need from the machine. A missing tool skips the test, and under CI=true fails it."""

import os
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PUBLIC_DATA = Path(os.environ.get("STUDYAPP_TEST_DATA", ROOT.parent / "shared" / "data"))
FLAN, SMOL, GPT2 = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"


def missing(reason):
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def public_data(name):
    """A public data set, read in place: its licence keeps it out of this repository."""
    path = PUBLIC_DATA / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is absent; set STUDYAPP_TEST_DATA to the folder that holds it")
    return path


def packages(*names):
    if absent := [name for name in names if not find_spec(name)]:
        missing(f"Python cannot import {' or '.join(absent)}; `make test-models` installs what is needed")


@cache
def hub_model(name):
    """Returns `name` once that model is in Hugging Face's cache, and the hf extra is there to run it."""
    packages("torch", "transformers")
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"])
    except OSError as error:
        missing(f"{name} could not be downloaded: {error}")
    return name


def program(name):
    return shutil.which(name) or missing(f"{name} is not on PATH")
