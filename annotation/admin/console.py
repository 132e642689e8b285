"""The admin site, and its sidebar."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from unfold.sites import UnfoldAdminSite

RESEARCH = [
    ("Studies", "science", "annotation_study"),
    ("Participants", "groups", "annotation_assignment"),
    ("Responses", "checklist", "annotation_response"),
    ("Ratings", "star", "annotation_rating"),
    ("Items", "table_rows", "annotation_item"),
]
ACCOUNTS = {"auth.view_user": ("Users", "person", "auth_user"), "auth.view_group": ("Groups", "badge", "auth_group")}


class Console(UnfoldAdminSite):
    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:annotation_study_changelist")

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return self.index(request)


site = Console()


def sidebar(request: Any) -> list[dict[str, Any]]:
    accounts = [entry for permission, entry in ACCOUNTS.items() if request.user.has_perm(permission)]
    groups = [{"items": RESEARCH}, {"title": "Accounts", "separator": True, "items": accounts}]
    return [{**group, "items": [_link(*entry) for entry in group["items"]]} for group in groups if group["items"]]


def _link(title: str, icon: str, model: str) -> dict[str, str]:
    return {"title": title, "icon": icon, "link": reverse(f"admin:{model}_changelist")}
