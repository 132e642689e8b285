"""Loads each platform in the registry, with its phrases and the ids that its lists take."""

from importlib import import_module
from pathlib import Path

from annotation.engine.platforms import PLATFORMS
from annotation.engine.spec import phrases
from annotation.engine.spec.recruit_settings import LISTED_IDS
from studytext.platforms import PLATFORM_NAMES

for name in PLATFORM_NAMES:
    platform = PLATFORMS[name] = import_module(f"annotation.recruiting.platforms.{name}.platform").PLATFORM
    phrases.register(platform.phrases, Path(__file__).parent / "platforms" / name / "translations")
    LISTED_IDS.update(platform.listed_ids)
