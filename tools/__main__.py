import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyapp.settings")
django.setup()

from tools.generated import GENERATED  # noqa: E402 (It needs Django to be set up.)

for path, make in GENERATED.items():
    path.write_text(make(), encoding="utf-8")
