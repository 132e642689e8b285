import sys

from django.apps import AppConfig

from annotation import features

# After each call to the database, a thread waits this long for any other that is computing, such as a large load in
# the admin. At Python's usual 5 ms, the wait is most of a page's time, and the write lock is held through it.
THREAD_SWITCH_SECONDS = 0.0002


class AnnotationConfig(AppConfig):
    name = "annotation"
    verbose_name = "Studies"

    def ready(self) -> None:
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        features.load("plugins")
        features.load("hooks")
