# ruff: noqa: F403
from annotation.models.answers import *
from annotation.models.events import *
from annotation.models.money import *
from annotation.models.people import *
from annotation.models.rationales import *
from annotation.models.results import *
from annotation.models.studies import *
