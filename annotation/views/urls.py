"""The routes that need no session, user or CSRF token."""

from django.urls import path

from annotation.views.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
]
