"""The admin site, and its sidebar."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from unfold.sites import UnfoldAdminSite

ACCOUNTS = {"auth.view_user": ("Users", "person", "auth_user"), "auth.view_group": ("Groups", "badge", "auth_group")}


class Console(UnfoldAdminSite):
    def index(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:annotation_study_changelist")

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> HttpResponse:
        return self.index(request)


site = Console()


def sidebar(request: Any) -> list[dict[str, Any]]:
    accounts = [entry for permission, entry in ACCOUNTS.items() if request.user.has_perm(permission)]
    lists: Any = [admin for admin in site._registry.values() if getattr(admin, "in_sidebar", None)]
    research = [
        (*admin.in_sidebar[1:], admin.opts.label_lower.replace(".", "_")) for admin in sorted(lists, key=_place)
    ]
    groups: list[dict[str, Any]] = [{"items": research}, {"title": "Accounts", "separator": True, "items": accounts}]
    return [{**group, "items": [_link(*entry) for entry in group["items"]]} for group in groups if group["items"]]


def _place(admin: Any) -> int:
    return admin.in_sidebar[0]


def _link(title: str, icon: str, model: str) -> dict[str, str]:
    return {"title": title, "icon": icon, "link": reverse(f"admin:{model}_changelist")}
